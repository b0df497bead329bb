"""What Zotero knows of a file in its storage folder. Its database is only read."""

import contextlib
import dataclasses
import functools
import re
import shutil
import sqlite3
import tempfile
import threading
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, Venue, VenueKind
from research_engine.readers.extract import doi_in, year_in
from research_engine.readers.shortfalls import SetupNote
from research_engine.readers.text import one_line

_KEY = re.compile("[A-Z0-9]{8}")
_VENUES: dict[str, VenueKind] = {
    "publicationTitle": "journal",
    "proceedingsTitle": "conference",
    "repository": "preprint",
}
_FILES = ("zotero.sqlite", "zotero.sqlite-wal", "zotero.sqlite-journal")
_ATTACHMENTS = "itemAttachments a JOIN items i USING (itemID)"
_FIELDS = f"""SELECT i.key, fieldName, value FROM {_ATTACHMENTS} JOIN itemData d ON d.itemID = a.parentItemID
    JOIN fields USING (fieldID) JOIN itemDataValues USING (valueID)"""
_WANTED = {"title", "date", "DOI", "volume", "issue", "pages", *_VENUES}
_AUTHORS = f"""SELECT i.key, lastName, firstName FROM {_ATTACHMENTS}
    JOIN itemCreators c ON c.itemID = a.parentItemID JOIN creators USING (creatorID)
    JOIN creatorTypes USING (creatorTypeID) WHERE creatorType = 'author' ORDER BY orderIndex"""
_TRIES = 3
_copying = threading.Lock()  # files are read side by side, and one copy serves them all


@dataclasses.dataclass
class Record:
    fields: dict[str, str] = dataclasses.field(default_factory=dict)
    authors: list[str] = dataclasses.field(default_factory=list)


def is_an_attachment(folder: Path) -> bool:
    return folder.parent.name == "storage" and bool(_KEY.fullmatch(folder.name))


def described(document: Document) -> Document:
    try:
        record = record_of(Path(document.location))
    except UnreadableError as error:
        note = SetupNote(f"its title and authors are the file's own, since {error}")
        return dataclasses.replace(document, notes=(*document.notes, note))
    if record is None:
        return document
    fields, authors = record.fields, tuple(record.authors)
    details = {name: fields.get(name, "") for name in ("volume", "issue", "pages")}
    venues = (Venue(fields[name], kind, **details) for name, kind in _VENUES.items() if name in fields)
    return dataclasses.replace(
        document,
        title=fields.get("title") or document.title,
        authors=authors or document.authors,
        year=year_in(fields.get("date", "")) or document.year,
        doi=doi_in(fields.get("DOI", "")) or document.doi,
        venue=next(venues, None),
    )


def record_of(file: Path) -> Record | None:
    return records_in(file.parents[2]).get(file.parent.name) if is_an_attachment(file.parent) else None


def records_in(folder: Path) -> Mapping[str, Record]:
    """By the key of the attachment. A copy that Zotero wrote to meanwhile may be torn, and is made again."""
    with _copying:
        for _ in range(_TRIES):
            try:
                records: Mapping[str, Record] | Exception = _read(folder, state := _state(folder))
                if state == _state(folder):
                    break
            except OSError as error:
                records = error
    if isinstance(records, Exception):
        why = getattr(records, "strerror", None) or records
        raise UnreadableError(f"Zotero's database cannot be copied to the temporary folder and read ({why})")
    return records


def _state(folder: Path) -> tuple[tuple[str, int, int], ...]:
    found = ((name, (folder / name).stat()) for name in _FILES if (folder / name).exists())
    return tuple((name, status.st_size, status.st_mtime_ns) for name, status in found)


@functools.lru_cache(maxsize=2)
def _read(folder: Path, state: tuple[tuple[str, int, int], ...]) -> dict[str, Record] | sqlite3.Error:
    """From a copy: a running Zotero locks its database, and has its newest papers in the log beside it."""
    if not state:
        return {}
    records = defaultdict[str, Record](Record)
    with tempfile.TemporaryDirectory() as scratch:
        for name, *_ in state:
            shutil.copyfile(folder / name, Path(scratch, name))
        try:
            with contextlib.closing(sqlite3.connect(Path(scratch, _FILES[0]))) as db:
                for key, name, value in sorted(row for row in db.execute(_FIELDS) if row[1] in _WANTED):
                    records[key].fields[name] = one_line(str(value))
                for key, *names in db.execute(_AUTHORS):
                    records[key].authors.append(one_line(", ".join(filter(None, names))))
        except sqlite3.Error as error:  # returned, so that it is kept until the file changes
            return error
    return dict(records)

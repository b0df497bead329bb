"""What Zotero knows of a file in its storage folder. Its database is only read."""

import contextlib
import dataclasses
import re
import sqlite3
from pathlib import Path

from research_engine.core.records import Document, Venue, VenueKind
from research_engine.readers.extract import doi_in, year_in
from research_engine.readers.text import one_line

_KEY = re.compile("[A-Z0-9]{8}")
_VENUES: dict[str, VenueKind] = {
    "publicationTitle": "journal",
    "proceedingsTitle": "conference",
    "repository": "preprint",
}
_PARENT = "(SELECT parentItemID FROM itemAttachments JOIN items USING (itemID) WHERE key = ?)"
_FIELDS = f"""SELECT fieldName, value FROM itemData JOIN fields USING (fieldID)
    JOIN itemDataValues USING (valueID) WHERE itemID = {_PARENT}"""
_AUTHORS = f"""SELECT lastName, firstName FROM itemCreators JOIN creators USING (creatorID)
    JOIN creatorTypes USING (creatorTypeID) WHERE itemID = {_PARENT} AND creatorType = 'author'
    ORDER BY orderIndex"""


def is_an_attachment(folder: Path) -> bool:
    return folder.parent.name == "storage" and bool(_KEY.fullmatch(folder.name))


def described(document: Document) -> Document:
    folder = Path(document.location).parent
    if not is_an_attachment(folder):
        return document
    # Zotero holds a lock on it for as long as it runs.
    address = f"{(folder.parent.parent / 'zotero.sqlite').absolute().as_uri()}?mode=ro&immutable=1"
    try:
        with contextlib.closing(sqlite3.connect(address, uri=True)) as db:
            fields = {name: one_line(str(value)) for name, value in db.execute(_FIELDS, [folder.name])}
            authors = tuple(
                one_line(", ".join(filter(None, row))) for row in db.execute(_AUTHORS, [folder.name])
            )
    except sqlite3.Error:
        return document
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

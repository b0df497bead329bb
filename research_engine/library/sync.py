"""Bring the stored files up to date: skip the unchanged, replace the changed, drop the deleted."""

import collections
import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from research_engine.core.records import Unread
from research_engine.core.settings import Settings
from research_engine.library.absence import deleted_and_away
from research_engine.library.edited_moves import edited_root, follow_edits, keep_sketches
from research_engine.library.moves import follow_moves, renamed_roots
from research_engine.library.reading import Stamps, read_all
from research_engine.library.records import Collection, Entry, Record, RecordStore, Scope
from research_engine.readers import ocr
from research_engine.readers.bundle import counted, kind_of
from research_engine.readers.formats import NO_TEXT, reader_named_by
from research_engine.sources.files import documents_in

COMMIT_SECONDS = 0.5
_KEPT = "!"  # before a stamp: the file as it is now could not be read, and the text is an earlier one
_NAMED_KEPT = 5

Progress = Callable[[int, int], None]


@dataclass
class Changes:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    unread: list[Unread] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    passed_over: dict[str, int] = field(default_factory=dict)  # by kind

    @property
    def not_read(self) -> str:
        return f"Not read, by kind: {counted(collections.Counter(self.passed_over))}." * bool(
            self.passed_over
        )

    def count(self, record: Record, earlier: Entry | None) -> None:
        if _keeps_its_text(record, earlier):
            self.unread.append(Unread(record.location, f"{record.error}; the library keeps its earlier text"))
        elif _is_only_a_picture(record):
            kind = f"{kind_of(Path(record.location))} " + (
                "with no text" if record.error == NO_TEXT else "(OCR needs Tesseract)"
            )
            self.passed_over[kind] = self.passed_over.get(kind, 0) + 1
        elif record.error:
            self.unread.append(Unread(record.location, record.error))
        elif earlier is None or earlier.error or earlier.collection != record.collection:
            self.added += 1
        elif record.document:
            self.changed += 1
        else:
            self.unchanged += 1
        if record.document:
            self.notes += (f"{record.location}: {note}" for note in record.document.notes)


def _is_only_a_picture(record: Record) -> bool:
    """A folder may hold thousands, so they are counted rather than named."""
    return record.error in (NO_TEXT, ocr.PICTURE) and reader_named_by(Path(record.location)) == "picture"


def _keeps_its_text(record: Record, earlier: Entry | None) -> bool:
    """A fault may pass, so only a file that was emptied loses its text. A folder's cache is no loss."""
    if not (record.error and earlier and earlier.collection == "documents" and not earlier.error):
        return False
    return record.error != NO_TEXT or record.sha256 == earlier.sha256


def outcome(record: Record, earlier: Entry | None) -> Record | None:
    """What to store for a file that was read."""
    if earlier and _keeps_its_text(record, earlier):
        opened = bool(record.sha256)
        return Record(record.location, "documents", _KEPT + record.stamp, earlier.sha256) if opened else None
    if earlier and record.error and (earlier.error, earlier.collection) == (record.error, record.collection):
        return dataclasses.replace(record, error=None)
    return record


@contextlib.contextmanager
def batches(record_store: RecordStore) -> Iterator[Callable[[Record], None]]:
    """What is read is committed twice a second, so a kill loses only the files in hand."""
    batch, committed = list[Record](), time.monotonic()

    def store(record: Record) -> None:
        nonlocal batch, committed
        batch.append(record)
        if time.monotonic() - committed > COMMIT_SECONDS:
            record_store.store(batch)
            batch, committed = [], time.monotonic()

    try:
        yield store
    finally:
        record_store.store(batch)


def sync(
    record_store: RecordStore,
    roots: Sequence[Path],
    collection: Collection,
    settings: Settings,
    progress: Progress = lambda *_: None,
    *,
    asked: bool = True,
    named: Sequence[Path] = (),
) -> Changes:
    """What a user removed stays out unless it is `named`. No reader is tried again unless they `asked`."""
    if collection == "documents" and (renamed := _new_names(record_store, roots, settings)):
        record_store.add_roots(renamed)
        roots = [*roots, *renamed]
    known = before = _entries(record_store, roots)
    stamps = found = _stamps(roots, settings, others := collections.Counter[str]())
    gone, away = deleted_and_away(known, stamps, roots)
    has_news = gone or any(place not in known or known[place].collection != collection for place in stamps)
    moved = follow_moves(record_store, stamps, gone) if collection == "documents" and has_news else set()
    if moved:
        known, gone = _entries(record_store, roots), [entry for entry in gone if entry.location not in moved]
    left_out = record_store.left_out(stamps) if collection == "documents" else set()
    record_store.let_in(wanted := _wanted_back(left_out, named, known))
    left_out -= wanted
    stamps = {location: stamp for location, stamp in stamps.items() if location not in left_out}
    keep_sketches(record_store, gone)
    record_store.drop(gone)
    changes, waiting, kept = Changes(removed=len(gone), passed_over=dict(others)), [], []
    if asked and left_out:
        changes.notes.append(
            f"Left out, since you removed them: {len(left_out):,}. `research ingest FILE` brings one back."
        )
    retry = asked and (collection == "documents" or bool(settings.file_password))
    for location, stamp in stamps.items():
        entry = known.get(location)
        record = Record(
            location, "documents" if entry and entry.collection == "documents" else collection, stamp
        )
        if entry is None or _is_due(record, entry, retry):
            waiting.append(record)
        elif entry.stamp.startswith(_KEPT):
            kept.append(location)
        else:
            changes.count(dataclasses.replace(record, error=entry.error), entry)
    with batches(record_store) as store:
        for number, read in enumerate(read_all(waiting, known, settings), 1):
            changes.count(read, entry := known.get(read.location))
            kept += [read.location] * _keeps_its_text(read, entry)
            if stored := outcome(read, entry):
                store(stored)
            progress(number, len(waiting))
    arrivals = [p for p in stamps if p not in known or known[p].collection != collection]
    edited = follow_edits(record_store, arrivals, stamps) if collection == "documents" else {}
    changes.notes += (f"{new} is much like {old}, and takes its collections." for old, new in edited.items())
    if followed := (moved | edited.keys()) if away else ():
        away = deleted_and_away({p: e for p, e in before.items() if p not in followed}, found, roots)[1]
    changes.warnings += (
        f"{count:,} of the library's files under {folder} cannot be found. They stay, since their "
        "drive may not be mounted; if they are gone for good, remove them from the library."
        for folder, count in away.items()
    )
    # It rewrites the index, which an edit is not worth.
    if gone or (asked and collection == "documents"):
        record_store.database.purge()
    if kept:
        some = ", ".join(kept[:_NAMED_KEPT]) + ", …" * (len(kept) > _NAMED_KEPT)
        changes.warnings.append(
            f"{len(kept):,} of the library's files cannot be read now, and keep their text: {some}."
        )
    return changes


def _new_names(record_store: RecordStore, roots: Sequence[Path], settings: Settings) -> list[Path]:
    """Of the roots that are files, and have been renamed."""
    missing = {root for root in roots if not os.path.exists(root)}
    entries = record_store.entries(Scope("documents", tuple(missing))) if missing else []
    renamed = renamed_roots(lost := [entry for entry in entries if Path(entry.location) in missing])
    edited = (edited_root(record_store, entry, settings) for entry in set(lost) - set(renamed.values()))
    return [*renamed, *filter(None, edited)]


def _wanted_back(left_out: set[str], named: Sequence[Path], known: Mapping[str, Entry]) -> set[str]:
    """To name a folder that is in the library is only to bring it up to date."""
    if not (left_out and named):
        return set()
    held = (Path(entry.location) for entry in known.values() if entry.collection == "documents")
    wanted = set(named) - {folder for file in held for folder in file.parents}
    return {place for place in left_out if not wanted.isdisjoint((Path(place) / "_").parents)}


def _entries(record_store: RecordStore, roots: Sequence[Path]) -> dict[str, Entry]:
    return (
        {entry.location: entry for entry in record_store.entries(Scope(paths=tuple(roots)))} if roots else {}
    )


def _is_due(record: Record, entry: Entry, retry: bool) -> bool:
    """A file that did not even open is always tried again, which costs little."""
    if (entry.stamp.removeprefix(_KEPT), entry.collection) != (record.stamp, record.collection):
        return True
    failed = entry.stamp.startswith(_KEPT) or entry.error not in (None, NO_TEXT)
    return failed and (retry or not entry.sha256)


def _stamps(roots: Sequence[Path], settings: Settings, others: collections.Counter[str]) -> dict[str, str]:
    stamps, there = Stamps(settings), filter(os.path.exists, roots)
    files = (file for root in there for file in (documents_in(root, others) if root.is_dir() else [root]))
    return {location: stamps.of(location) for location in map(str, files)}

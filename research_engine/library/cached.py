"""The text that is kept of folders which were asked with `--data-dir` and never ingested."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from research_engine.library.records import RecordStore, Scope

CACHED = Scope("cache")


def note_folders(record_store: RecordStore, folders: Iterable[Path]) -> None:
    if new := set(folders) - _noted(record_store):
        with record_store.database.writing() as db:
            db.executemany("INSERT OR IGNORE INTO cached VALUES (?)", [(os.fsencode(f),) for f in new])


def cached_folders(record_store: RecordStore) -> dict[Path, int]:
    """The outermost folders, each with its number of files. An earlier version did not note them."""
    files = [Path(entry.location) for entry in record_store.entries(CACHED)]
    folders = _noted(record_store) | {file.parent for file in files}
    return Counter(next(folder for folder in reversed(file.parents) if folder in folders) for file in files)


def _noted(record_store: RecordStore) -> set[Path]:
    with record_store.database.reading() as db:
        return {Path(os.fsdecode(row[0])) for row in db.execute("SELECT path FROM cached")}

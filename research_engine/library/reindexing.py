"""Read, cut and embed every document again. Each keeps what it has until what replaces that is ready."""

import contextlib
import dataclasses
from collections.abc import Sequence

from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.library.reading import Stamps, cut, read_all
from research_engine.library.records import Entry, Record, RecordStore
from research_engine.library.sync import Changes, Progress, batches, outcome


def read_again(
    record_store: RecordStore, entries: Sequence[Entry], settings: Settings, progress: Progress
) -> tuple[Changes, list[Record]]:
    """Store what reads differently today. The rest come back with the stamps to give them once cut."""
    stamps, changes, alike = Stamps(settings), Changes(), []
    waiting = [Record(entry.location, entry.collection, stamps.of(entry.location)) for entry in entries]
    progress(0, len(waiting))
    with batches(record_store) as store:
        for number, (entry, read) in enumerate(zip(entries, read_all(waiting, {}, settings), strict=True), 1):
            if _is_as_stored(read, record_store):
                alike.append(read := dataclasses.replace(read, document=None, chunks=[]))
            elif record := outcome(read, entry):
                store(record)
            changes.count(read, entry)
            progress(number, len(waiting))
    return changes, alike


def cut_again(
    record_store: RecordStore, entries: Sequence[Entry], settings: Settings, progress: Progress
) -> None:
    """From the stored text, so also where the file is away."""
    for number, entry in enumerate(entries, 1):
        with contextlib.suppress(UnreadableError):  # it has no text, or was removed meanwhile
            record_store.recut(entry.id, cut(record_store.document(entry.location), settings))
        progress(number, len(entries))


def _is_as_stored(record: Record, record_store: RecordStore) -> bool:
    try:
        return record.document is not None and vars(record.document) == vars(
            record_store.document(record.location)
        )
    except UnreadableError:
        return False

"""Follow a file that was moved and edited too. Its hash is another, so it is known by most of its text."""

import contextlib
import os
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.library.absence import device_of, has_left
from research_engine.library.collected import members
from research_engine.library.moves import forget_vacated_roots, move_members
from research_engine.library.records import Entry, RecordStore, Scope
from research_engine.library.sketches import most_alike, sketch
from research_engine.sources.files import is_a_document, read_file

KEPT_SECONDS = 7 * 24 * 3600  # after that, a like file is rather the next of a series
MOST_READ = 20  # of the files beside one that was ingested alone


def keep_sketches(record_store: RecordStore, gone: Sequence[Entry]) -> None:
    """Before they are dropped, since their new versions may lie where we have yet to look."""
    stranded = _stranded(record_store) if gone else {}
    if sketches := _sketches(record_store, (e.location for e in gone if e.location in stranded)):
        with record_store.database.writing() as db:
            rows = [(os.fsencode(location), value, time.time()) for location, value in sketches.items()]
            db.executemany("REPLACE INTO sketches VALUES (?, ?, ?)", rows)


def follow_edits(record_store: RecordStore, arrivals: Sequence[str], found: Iterable[str]) -> dict[str, str]:
    """Give the collections of lost files to the new documents that are like them: old and new locations."""
    if not (arrivals := [place for place in arrivals if not record_store.uploads.holds(place)]):
        return {}
    devices = {device_of(Path(place)) for place in arrivals}
    left = {place: e for place, e in _stranded(record_store).items() if has_left(place, e.stamp, devices)}
    lost = _kept_sketches(record_store) | _sketches(record_store, left)
    if moves := most_alike(lost, _sketches(record_store, arrivals)) if lost else {}:
        with record_store.database.writing() as db:
            move_members(db, moves, found)
        record_store.drop([left[old] for old in moves if old in left])
        with record_store.database.writing() as db:
            db.executemany("DELETE FROM traces WHERE location = ?", [(os.fsencode(old),) for old in moves])
            forget_vacated_roots(db, moves)
    return moves


def edited_root(record_store: RecordStore, entry: Entry, settings: Settings) -> Path | None:
    """For a file that was ingested alone and is missing, a like one that has appeared beside it."""
    old, read = Path(entry.location), datetime.fromisoformat(entry.added).timestamp()
    changed, sketches = dict[Path, float](), dict[str, bytes]()
    for file in filter(is_a_document, old.parent.glob("*")):
        with contextlib.suppress(OSError):
            if file.suffix == old.suffix and (when := file.stat().st_ctime) > read:
                changed[file] = when
    held = record_store.entries(Scope("documents", tuple(changed))) if changed else []
    known = {other.location for other in held} | record_store.left_out(map(str, changed))
    for file in sorted((f for f in changed if str(f) not in known), key=lambda f: -changed[f])[:MOST_READ]:
        with contextlib.suppress(UnreadableError):
            sketches[str(file)] = sketch(read_file(file, settings).text)
    new = most_alike(_sketches(record_store, [entry.location]), sketches).get(entry.location)
    return Path(new) if new else None


def _stranded(record_store: RecordStore) -> dict[str, Entry]:
    """The documents that are in a collection by a path which is no longer there."""
    paths = {path for held in members(record_store.database).values() for path in held}
    missing = tuple(path for path in paths if not os.path.exists(path))
    return {e.location: e for e in record_store.entries(Scope("documents", missing))} if missing else {}


def _sketches(record_store: RecordStore, locations: Iterable[str]) -> dict[str, bytes]:
    sketches = {}
    for location in locations:
        with contextlib.suppress(UnreadableError):  # it has no text
            sketches[location] = sketch(record_store.document(location).text)
    return sketches


def _kept_sketches(record_store: RecordStore) -> dict[str, bytes]:
    """A file that has turned up has no trace any more."""
    with record_store.database.writing() as db:
        db.execute(
            "DELETE FROM sketches WHERE since < ? OR location NOT IN (SELECT location FROM traces)",
            (time.time() - KEPT_SECONDS,),
        )
        return {os.fsdecode(row[0]): row[1] for row in db.execute("SELECT location, sketch FROM sketches")}

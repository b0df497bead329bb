"""Follow a renamed or moved file by its hash: its entry, its collections, and that it was removed."""

import contextlib
import functools
import hashlib
import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from research_engine.core.errors import UnreadableError
from research_engine.library.absence import device_of, has_left
from research_engine.library.records import Entry, RecordStore, Scope, bounds, forget_empty_roots
from research_engine.sources.files import file_bytes, is_a_document

_DOCUMENTS = Scope("documents")
_DEEPEST_MATCH = 8  # parts of a path, counted from its end


@dataclass(frozen=True)
class Origin:
    """Where some content was last seen."""

    location: str
    stamp: str
    sha256: str
    left_out: bool = False


def hash_of(location: str) -> str:
    """Empty if the file does not open, or is empty: all such files are alike."""
    try:
        return hashlib.sha256(body).hexdigest() if (body := file_bytes(Path(location))) else ""
    except UnreadableError:
        return ""


def follow_moves(record_store: RecordStore, stamps: Mapping[str, str], gone: Sequence[Entry]) -> set[str]:
    """`stamps` has the files that were found. Gives the locations that a file has left."""
    entries = [e for e in record_store.entries(_DOCUMENTS) if not record_store.uploads.holds(e.location)]
    left_out = record_store.left_out(stamps)
    origins = [Origin(e.location, e.stamp, e.sha256) for e in entries] + _traces(
        record_store, stamps, left_out
    )
    known, sizes = {e.location for e in entries} | left_out, {_size(origin.stamp) for origin in origins}
    arrivals = {
        location: digest
        for location, stamp in stamps.items()
        if location not in known and _size(stamp) in sizes and not record_store.uploads.holds(location)
        if (digest := hash_of(location))
    }
    devices = defaultdict[str, set[str]](set)
    for location, digest in arrivals.items():
        devices[digest].add(device_of(Path(location)))
    deleted = {entry.location for entry in gone}
    vacated = {
        origin.location: origin.sha256
        for origin in origins
        if origin.sha256 in devices
        if origin.location in deleted or has_left(origin.location, origin.stamp, devices[origin.sha256])
    }
    # A trace may be of a twin that was deleted long ago, so it gets only what no entry claims.
    live = {entry.location: entry.sha256 for entry in entries}
    moves = _paired({old: digest for old, digest in vacated.items() if old in live}, arrivals)
    placed = set(moves.values())
    moves |= _paired(
        {old: digest for old, digest in vacated.items() if old not in live},
        {new: digest for new, digest in arrivals.items() if new not in placed},
    )
    copies = _copied_first([entry for entry in gone if entry.location not in moves], entries)
    removed = {origin.sha256 for origin in origins if origin.left_out} - set(live.values())
    placed = set(moves.values())
    unwanted = [new for new, digest in arrivals.items() if digest in removed and new not in placed]
    if moves or copies or unwanted:
        with record_store.database.writing() as db:
            move_members(db, moves | copies, stamps)
            for old, new in moves.items():
                _relocate(db, old, new)
            for new in unwanted:
                db.execute("INSERT OR IGNORE INTO left_out VALUES (?)", (os.fsencode(new),))
                trace = (os.fsencode(new), stamps[new], arrivals[new])
                db.execute("REPLACE INTO traces VALUES (?, ?, ?)", trace)
            forget_vacated_roots(db, moves)
    return set(moves)


def forget_vacated_roots(db: sqlite3.Connection, vacated: Iterable[str]) -> None:
    above = {path for old in vacated for path in (Path(old), *Path(old).parents)}
    forget_empty_roots(db, [path for path in above if not os.path.exists(path)])


def renamed_roots(lost: Sequence[Entry]) -> dict[Path, Entry]:
    """The new names of files that were ingested alone. No scan finds them, so we look where they were."""
    wanted = defaultdict[Path, dict[tuple[str, ...], Entry]](dict)
    for entry in lost:
        wanted[Path(entry.location).parent][_signs(entry.stamp)[:2]] = entry
    found = {}
    for folder, entries in wanted.items():
        with contextlib.suppress(OSError):
            for file in sorted(filter(is_a_document, filter(Path.is_file, folder.iterdir()))):
                signs = (str((status := file.stat()).st_size), str(status.st_mtime_ns))
                if signs in entries and entries[signs].sha256 and entries[signs].sha256 == hash_of(str(file)):
                    found[file] = entries[signs]
    return found


def _signs(stamp: str) -> tuple[str, ...]:
    """The size, then the time of the last change to its content."""
    return tuple(stamp.partition("|")[2].split(" "))


def _size(stamp: str) -> str:
    return _signs(stamp)[0]


def _traces(record_store: RecordStore, stamps: Mapping[str, str], left_out: Iterable[str]) -> list[Origin]:
    """Of the files that have no entry. One that was removed may have been edited since."""
    query = "SELECT location, stamp, sha256, location IN left_out FROM traces"
    with record_store.database.reading() as db:
        traces = {os.fsdecode(row[0]): Origin(os.fsdecode(row[0]), *row[1:]) for row in db.execute(query)}
    stale = [place for place in left_out if place not in traces or traces[place].stamp != stamps[place]]
    if fresh := {place: Origin(place, stamps[place], hash_of(place), True) for place in stale}:
        with record_store.database.writing() as db:
            rows = [(os.fsencode(o.location), o.stamp, o.sha256) for o in fresh.values()]
            db.executemany("REPLACE INTO traces VALUES (?, ?, ?)", rows)
    return list((traces | fresh).values())


def _paired(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Locations with the same hash. Among copies, those whose paths end most alike belong together."""
    pairs, taken, parts = dict[str, str](), set[str](), functools.cache(lambda place: Path(place).parts[::-1])
    for depth in range(_DEEPEST_MATCH, -1, -1):
        free = defaultdict[tuple[str, ...], list[str]](list)
        for place in sorted(new.keys() - taken, reverse=True):
            free[new[place], *parts(place)[:depth]].append(place)
        for place in sorted(old.keys() - pairs.keys()):
            if alike := free.get((old[place], *parts(place)[:depth])):
                pairs[place] = alike.pop()
                taken.add(pairs[place])
    return pairs


def _copied_first(gone: Sequence[Entry], entries: Sequence[Entry]) -> dict[str, str]:
    """A move to another drive is a copy and then a deletion, and we may have read the copy in between."""
    added = {entry.sha256: datetime.fromisoformat(entry.added).timestamp() for entry in gone if entry.sha256}
    copies = {}
    for entry in entries:
        with contextlib.suppress(OSError):
            if entry.sha256 in added and os.stat(entry.location).st_ctime > added[entry.sha256]:
                copies[entry.location] = entry.sha256
    return _paired({entry.location: entry.sha256 for entry in gone}, copies)


def move_members(db: sqlite3.Connection, moves: Mapping[str, str], found: Iterable[str]) -> None:
    """A file that leaves a collection's folder leaves the collection, unless the folder has gone too."""
    below = defaultdict[Path, dict[Path, Path]](dict)
    for old, new in moves.items():
        for path in (Path(old), *Path(old).parents):
            below[path][Path(old)] = Path(new)
    sizes = Counter(folder for location in found for folder in Path(location).parents)
    for name, stored in db.execute("SELECT name, path FROM collected").fetchall():
        if (member := Path(os.fsdecode(stored))) not in below or os.path.exists(member):
            continue
        folder = None if member in below[member] else _new_folder(db, member, below[member], sizes)
        if folder or member in below[member]:
            db.execute("DELETE FROM collected WHERE name = ? AND path = ?", (name, stored))
        paths = {folder if folder and folder in new.parents else new for new in below[member].values()}
        db.executemany(
            "INSERT OR IGNORE INTO collected VALUES (?, ?, ?, ?)", [(name, *bounds(path)) for path in paths]
        )


def _new_folder(
    db: sqlite3.Connection, folder: Path, moves: Mapping[Path, Path], sizes: Counter[Path]
) -> Path | None:
    """None if its files went among others, which must not join its collections."""
    depths = ((new, len(old.relative_to(folder).parts)) for old, new in moves.items())
    target, count = Counter(new.parents[min(n, len(new.parents)) - 1] for new, n in depths).most_common(1)[0]
    query = "SELECT location FROM documents WHERE collection = 'documents' AND location > ? AND location < ?"
    there = {Path(os.fsdecode(row[0])) for row in db.execute(query, bounds(target)[1:])}
    return target if there <= set(moves.values()) and 2 * count >= sizes[target] else None


def _relocate(db: sqlite3.Connection, old: str, new: str) -> None:
    """It keeps its text and vectors. A new name may mean a new title, so then it is read again."""
    places = {"old": os.fsencode(old), "new": os.fsencode(new), "renamed": Path(old).name != Path(new).name}
    for statement in (
        "DELETE FROM documents WHERE collection = 'cache' AND location IN (:old, :new)",
        "UPDATE OR IGNORE documents SET location = :new, stamp = iif(:renamed, '', stamp) "
        "WHERE location = :old",
        "UPDATE OR REPLACE left_out SET location = :new WHERE location = :old",
        "UPDATE OR REPLACE traces SET location = :new WHERE location = :old AND :new IN left_out",
        "DELETE FROM traces WHERE location = :old",
    ):
        db.execute(statement, places)

"""Collections. Each is a name for some files and folders, so a folder's new files join it by themselves."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from research_engine.core.errors import ConflictError, UsageError
from research_engine.library.database import Database
from research_engine.library.records import RecordStore, Scope, bounds
from research_engine.readers.text import one_line

NAME_CHARS = 80
_FORMER = "collection "  # in `state`, before a former name, whose value is today's


def members(database: Database) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    with database.reading() as db:
        for name, path in db.execute("SELECT name, path FROM collected ORDER BY name, path"):
            found.setdefault(name, []).append(Path(os.fsdecode(path)))
    return found


def holdings(record_store: RecordStore) -> dict[str, set[int]]:
    """The ids of each collection's documents."""
    return {
        name: set(record_store.searchable(Scope("documents", named=(name,))))
        for name in members(record_store.database)
    }


def sizes(record_store: RecordStore) -> dict[str, int]:
    return {name: len(ids) for name, ids in holdings(record_store).items()}


def scope_of(names: Sequence[str], database: Database) -> Scope:
    known = list(members(database)) if names else []
    if unknown := [name for name in names if _spelled(name, known) not in known]:
        raise UsageError(
            f"The library has no collection “{unknown[0]}”. It has: {', '.join(known) or 'none'}."
        )
    return Scope("documents", named=tuple(_spelled(name, known) for name in names))


def scope_today(names: Sequence[str], database: Database) -> Scope:
    """For a question. A stored run or conversation may know a collection by a former name."""
    known = list(members(database)) if names else []
    with database.reading() as db:
        former = dict(db.execute("SELECT name, value FROM state WHERE name GLOB ?", (f"{_FORMER}*",)))
    spelled = (_spelled(name, known) for name in names)
    return scope_of([n if n in known else former.get(_FORMER + n.casefold(), n) for n in spelled], database)


def collect(name: str, paths: Iterable[Path], database: Database) -> None:
    name = _checked(_spelled(name, members(database)))
    with database.writing() as db:
        db.executemany(
            "INSERT OR IGNORE INTO collected VALUES (?, ?, ?, ?)", [(name, *bounds(p)) for p in paths]
        )


def rename(name: str, new_name: str, database: Database) -> None:
    (name,) = scope_of([name], database).named
    others = members(database).keys() - {name}
    if (new_name := _checked(_spelled(new_name, others))) in others:
        raise ConflictError(f"The library has a collection “{new_name}” already. Choose another name.")
    with database.writing() as db:
        db.execute("UPDATE collected SET name = ? WHERE name = ?", (new_name, name))
        db.execute(
            "UPDATE state SET value = ? WHERE value = ? AND name GLOB ?", (new_name, name, f"{_FORMER}*")
        )
        db.execute("REPLACE INTO state VALUES (?, ?)", (_FORMER + name.casefold(), new_name))


def uncollect(name: str, paths: Sequence[Path], database: Database) -> None:
    """With no paths, the whole collection goes. Its documents stay in the library."""
    (name,) = scope_of([name], database).named
    held = members(database)[name]
    for path in paths:
        if folder := next((member for member in held if member in path.parents), None):
            raise UsageError(
                f"{path.name} is in “{name}” with its whole folder. Take out {folder}, or move the file."
            )
    going = [member for member in held if not paths or any(map(member.is_relative_to, paths))]
    with database.writing() as db:
        db.executemany(
            "DELETE FROM collected WHERE name = ? AND path = ?", [(name, os.fsencode(p)) for p in going]
        )
        db.execute(
            "DELETE FROM state WHERE name GLOB ? AND value NOT IN (SELECT name FROM collected)",
            (f"{_FORMER}*",),
        )


def _checked(name: str) -> str:
    if not 0 < len(name) <= NAME_CHARS:
        raise UsageError(f"A collection's name must have from 1 to {NAME_CHARS} characters.")
    return name


def _spelled(name: str, known: Iterable[str]) -> str:
    return next((other for other in known if other.casefold() == one_line(name).casefold()), one_line(name))

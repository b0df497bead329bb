"""The library's documents and their chunks."""

import dataclasses
import itertools
import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from research_engine.core.errors import UnreadableError
from research_engine.core.events import now
from research_engine.core.records import Document
from research_engine.core.uploads import LIBRARY_FILES, UploadFolder
from research_engine.library.chunks import Chunk
from research_engine.library.database import Database, digest
from research_engine.library.keywords import pairs
from research_engine.retrieval.substance import is_word_list

# `cache` holds the files of `--data-dir` that were never ingested.
Collection = Literal["documents", "cache", "agent_memories"]

_DOCUMENT = TypeAdapter(Document)
_COLLECTED = """location IN (SELECT d.location FROM collected c JOIN documents d
    ON d.location = c.path OR (d.location > c.first AND d.location < c.last)
    WHERE c.name IN (SELECT value FROM json_each(?)))"""
_UNDER = """location IN (SELECT d.location FROM json_each(CAST(? AS TEXT)) p CROSS JOIN documents d
    ON d.location >= CAST(json_extract(p.value, '$[0]') AS BLOB)
    AND d.location < CAST(json_extract(p.value, '$[1]') AS BLOB))"""
_SAME = "location = ? AND (collection = 'agent_memories') = ?"  # a source may be stored and remembered


def bounds(path: Path) -> tuple[bytes, bytes, bytes]:
    """The path, and the two between which all that lies under it is sorted."""
    inside = os.fsencode(os.path.join(path, ""))
    return os.fsencode(path), inside, inside[:-1] + bytes([inside[-1] + 1])


def _ranges(paths: Iterable[Path]) -> bytes:
    """As one value, since a statement takes only so many. A name's bytes need not be UTF-8."""
    ranges = []
    for path in paths:
        own, first, last = map(os.fsdecode, bounds(path))
        ranges += [(own, own + "\x01"), (first, last)]
    return os.fsencode(json.dumps(ranges, ensure_ascii=False))


@dataclass(frozen=True)
class Scope:
    """A kind of entry, the files under some paths, or those of the user's `named` collections."""

    collection: Collection | None = None
    paths: tuple[Path, ...] = ()
    named: tuple[str, ...] = ()

    def condition(self) -> tuple[str, list[str | bytes]]:
        tests, values = ["collection = ?" if self.collection else "collection != ?"], list[str | bytes]()
        values.append(self.collection or "agent_memories")
        if self.paths:
            tests.append(_UNDER)
            values.append(_ranges(self.paths))
        if self.named:
            tests.append(_COLLECTED)
            values.append(json.dumps(self.named))
        return " AND ".join(f"({test})" for test in tests), values


@dataclass(frozen=True)
class Entry:
    id: int
    collection: Collection
    location: str
    title: str
    error: str | None  # why it could not be read
    added: str
    embedded: bool
    stamp: str
    sha256: str

    def summary(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "stamp"}


@dataclass(frozen=True)
class Record:
    """A document and its chunks, or why there is none. With neither, what is stored gets the new stamp."""

    location: str
    collection: Collection
    stamp: str = ""
    sha256: str = ""
    document: Document | None = None
    chunks: list[Chunk] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Hit:
    document: int
    location: str
    title: str
    chunk: Chunk


class RecordStore:
    def __init__(self, home: Path) -> None:
        self.database = Database(home / "library.sqlite3")
        self.uploads = UploadFolder(home / LIBRARY_FILES)

    def entries(self, scope: Scope) -> list[Entry]:
        return self._entries(*scope.condition())

    def entry(self, id: int) -> Entry | None:
        """Of any collection."""
        return next(iter(self._entries("id = ?", [str(id)])), None)  # as text, an id of any size is taken

    def _entries(self, condition: str, values: Sequence[str | bytes]) -> list[Entry]:
        names = ", ".join(f.name for f in dataclasses.fields(Entry))
        with self.database.reading() as db:
            rows = db.execute(f"SELECT {names} FROM documents WHERE {condition} ORDER BY location", values)
            return [
                Entry(r[0], r[1], os.fsdecode(r[2]), r[3], r[4], r[5], bool(r[6]), r[7], r[8]) for r in rows
            ]

    def searchable(self, scope: Scope, *, word_lists: bool = False) -> list[int]:
        condition, values = scope.condition()
        with self.database.reading() as db:
            query = f"SELECT id FROM documents WHERE {condition} AND error IS NULL AND word_list = ?"
            return [row[0] for row in db.execute(query, [*values, word_lists])]

    def copies(self, documents: Sequence[int]) -> list[list[int]]:
        """Each group of them that has one text. Those with vectors come first."""
        with self.database.reading() as db:
            rows = db.execute(
                "SELECT digest, id FROM digests JOIN documents ON id = document WHERE id IN "
                "(SELECT value FROM json_each(?)) ORDER BY digest, embedded DESC, id",
                (json.dumps(documents),),
            )
            groups = ([row[1] for row in group] for _, group in itertools.groupby(rows, lambda row: row[0]))
            return [group for group in groups if len(group) > 1]

    def has_vectors(self, scope: Scope) -> bool:
        condition, values = scope.condition()
        with self.database.reading() as db:
            query = f"SELECT 1 FROM documents WHERE {condition} AND embedded"
            return db.execute(query, values).fetchone() is not None

    def document(self, location: str, *, remembered: bool = False) -> Document:
        with self.database.reading() as db:
            row = db.execute(
                f"SELECT details, text FROM documents JOIN texts ON document = id WHERE {_SAME}",
                (os.fsencode(location), remembered),
            ).fetchone()
        if row is None:
            raise UnreadableError("it is no longer in the library")
        return _DOCUMENT.validate_python(json.loads(row[0]) | {"text": row[1], "location": location})

    def chunks(self, document: int) -> dict[int, Chunk]:
        with self.database.reading() as db:
            return _chunks(db, document)

    def store(self, records: Sequence[Record]) -> None:
        if records:
            with self.database.writing() as db:
                for record in records:
                    _store(db, record)

    def recut(self, document: int, chunks: Sequence[Chunk]) -> list[int]:
        """Replace a document's chunks, and give their ids: none if it was removed meanwhile."""
        with self.database.writing() as db:
            exists = db.execute("SELECT 1 FROM documents WHERE id = ?", (document,)).fetchone()
            if exists and list(_chunks(db, document).values()) != list(chunks):
                db.execute("DELETE FROM chunks WHERE document = ?", (document,))
                db.execute("UPDATE documents SET embedded = 0 WHERE id = ?", (document,))
                _add_chunks(db, document, chunks)
            return list(_chunks(db, document))

    def drop(self, entries: Sequence[Entry]) -> None:
        """Those whose files are gone, with the memory's copies.

        One of a collection leaves a trace, since it may turn up elsewhere.
        """
        if entries:
            with self.database.writing() as db:
                members = {Path(os.fsdecode(row[0])) for row in db.execute("SELECT path FROM collected")}
                _add_traces(
                    db, [e for e in entries if members & {Path(e.location), *Path(e.location).parents}]
                )
                db.executemany("DELETE FROM documents WHERE id = ?", [(entry.id,) for entry in entries])
                _forget(db, entries)

    def remove(self, entries: Sequence[Entry]) -> None:
        """At the user's word: they stay out until named, and a root with nothing left is forgotten.

        The memory's copy of a document goes with it. A folder's cache is only a cache, and goes alone.
        """
        files = [entry for entry in entries if entry.collection == "documents"]
        above = {path for entry in entries for path in (Path(entry.location) / "_").parents}
        with self.database.writing() as db:
            db.executemany(
                "INSERT OR IGNORE INTO left_out VALUES (?)", [(os.fsencode(f.location),) for f in files]
            )
            _add_traces(db, [file for file in files if not self.uploads.holds(file.location)])
            db.executemany(  # not by id, which a file that was read again meanwhile has changed
                f"DELETE FROM documents WHERE {_SAME}",
                [(os.fsencode(entry.location), entry.collection == "agent_memories") for entry in entries],
            )
            _forget(db, files)
            forget_empty_roots(db, above if files else ())
            _forget_empty(db, "cached", "cache", above)
            db.execute("INSERT OR IGNORE INTO state VALUES ('unpurged', 'index')")

    def left_out(self, locations: Iterable[str]) -> set[str]:
        """Those of them that the user removed."""
        with self.database.reading() as db:
            return {location for location in locations if _is_left_out(db, os.fsencode(location))}

    def let_in(self, locations: Iterable[str]) -> None:
        if rows := [(os.fsencode(location),) for location in locations]:
            with self.database.writing() as db:
                db.executemany("DELETE FROM left_out WHERE location = ?", rows)
                db.executemany("DELETE FROM traces WHERE location = ?", rows)

    def roots(self) -> list[Path]:
        """The paths that were given to `ingest`."""
        with self.database.reading() as db:
            return [Path(os.fsdecode(row[0])) for row in db.execute("SELECT path FROM roots ORDER BY path")]

    def add_roots(self, paths: Iterable[Path]) -> None:
        with self.database.writing() as db:
            db.executemany("INSERT OR IGNORE INTO roots VALUES (?)", [(os.fsencode(p),) for p in paths])

    def first_chunks(self, documents: Sequence[int]) -> list[int]:
        with self.database.reading() as db:
            query = (
                "SELECT min(id) FROM chunks WHERE document IN (SELECT value FROM json_each(?)) "
                "GROUP BY document"
            )
            return [row[0] for row in db.execute(query, (json.dumps(documents),))]

    def hits(self, chunks: Sequence[int]) -> dict[int, Hit]:
        with self.database.reading() as db:
            rows = db.execute(
                'SELECT c.id, document, location, title, start, "end", heading, text FROM chunks c '
                "JOIN documents d ON d.id = document WHERE c.id IN (SELECT value FROM json_each(?))",
                (json.dumps(chunks),),
            )
            return {row[0]: Hit(row[1], os.fsdecode(row[2]), row[3], Chunk(*row[4:])) for row in rows}


def forget_empty_roots(db: sqlite3.Connection, paths: Iterable[Path]) -> None:
    _forget_empty(db, "roots", "documents", paths)


def _forget_empty(
    db: sqlite3.Connection, table: Literal["roots", "cached"], collection: Collection, paths: Iterable[Path]
) -> None:
    db.executemany(
        f"DELETE FROM {table} WHERE path = :own AND NOT EXISTS (SELECT 1 FROM documents WHERE "
        f"collection = '{collection}' AND (location = :own OR (location > :first AND location < :last)))",
        [dict(zip(("own", "first", "last"), bounds(path), strict=True)) for path in paths],
    )


def _forget(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    """The memory's copies of them."""
    db.executemany(f"DELETE FROM documents WHERE {_SAME}", [(os.fsencode(e.location), True) for e in entries])


def _add_traces(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    rows = [(os.fsencode(e.location), e.stamp, e.sha256) for e in entries if e.collection == "documents"]
    db.executemany("REPLACE INTO traces VALUES (?, ?, ?)", rows)


def _is_left_out(db: sqlite3.Connection, location: bytes) -> bool:
    return db.execute("SELECT 1 FROM left_out WHERE location = ?", (location,)).fetchone() is not None


def _store(db: sqlite3.Connection, record: Record) -> None:
    location, document = os.fsencode(record.location), record.document
    same = (location, record.collection == "agent_memories")
    if record.collection == "documents" and _is_left_out(db, location):
        return  # it was removed while it was being read
    if not (document or record.error):
        change = f"UPDATE documents SET stamp = ?, sha256 = ?, collection = ? WHERE {_SAME}"
        db.execute(change, (record.stamp, record.sha256, record.collection, *same))
        return
    db.execute(f"DELETE FROM documents WHERE {_SAME}", same)
    row = {
        "collection": record.collection,
        "location": location,
        "stamp": record.stamp,
        "sha256": record.sha256,
        "title": document.title if document else "",
        "error": record.error,
        "added": now(),
        "word_list": bool(document and is_word_list(document)),
        "embedded": False,
    }
    added = db.execute(f"INSERT INTO documents({', '.join(row)}) VALUES (:{', :'.join(row)})", row).lastrowid
    if document and added:
        details = json.dumps(_DOCUMENT.dump_python(document, exclude={"text"}))
        db.execute("INSERT INTO texts VALUES (?, ?, ?)", (added, details, document.text))
        db.execute("INSERT INTO digests VALUES (?, ?)", (added, digest(document.text)))
        _add_chunks(db, added, record.chunks)


def _add_chunks(db: sqlite3.Connection, document: int, chunks: Sequence[Chunk]) -> None:
    rows = ((document, c.start, c.end, c.heading, c.text, pairs(c.with_heading)) for c in chunks)
    db.executemany("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
    db.execute(
        "INSERT INTO words(rowid, heading, text, pairs) "
        "SELECT id, heading, text, pairs FROM chunks WHERE document = ?",
        (document,),
    )


def _chunks(db: sqlite3.Connection, document: int) -> dict[int, Chunk]:
    query = 'SELECT id, start, "end", heading, text FROM chunks WHERE document = ? ORDER BY id'
    return {row[0]: Chunk(*row[1:]) for row in db.execute(query, (document,))}

"""The library's SQLite file. Any number of processes may use it at once."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from research_engine.core.errors import StorageError, UnreadableError

VERSION = 4
WAIT_SECONDS = 120

# Run over an earlier version, it adds what that lacks.
# Ids are never used again, so a vector that outlives its chunk points at nothing.
# A trace is the hash of a file that may turn up elsewhere: one that was removed, or a collection lost.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS state(name TEXT PRIMARY KEY, value);
INSERT OR IGNORE INTO state VALUES ('id', lower(hex(randomblob(6))));
CREATE TABLE IF NOT EXISTS roots(path BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS documents(
    id INTEGER PRIMARY KEY AUTOINCREMENT, collection TEXT NOT NULL, location BLOB NOT NULL,
    stamp TEXT, sha256 TEXT, title TEXT, error TEXT, added TEXT, word_list INTEGER, embedded INTEGER);
CREATE UNIQUE INDEX IF NOT EXISTS by_location ON documents(location, collection = 'agent_memories');
CREATE TABLE IF NOT EXISTS texts(
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE, details TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS chunks(
    id INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER REFERENCES documents ON DELETE CASCADE,
    start INTEGER, "end" INTEGER, heading TEXT, text TEXT, pairs TEXT);
CREATE INDEX IF NOT EXISTS by_document ON chunks(document);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    heading, text, pairs, content=chunks, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2');
CREATE TRIGGER IF NOT EXISTS unindexed AFTER DELETE ON chunks BEGIN
    INSERT INTO words(words, rowid, heading, text, pairs)
    VALUES ('delete', old.id, old.heading, old.text, old.pairs);
END;
CREATE TABLE IF NOT EXISTS vectors(
    id INTEGER PRIMARY KEY AUTOINCREMENT, document INTEGER UNIQUE, chunks BLOB, vectors BLOB);
CREATE TABLE IF NOT EXISTS dropped(document INTEGER PRIMARY KEY);
CREATE TRIGGER IF NOT EXISTS dropping AFTER DELETE ON documents BEGIN
    INSERT INTO dropped VALUES (old.id);
END;
CREATE TABLE IF NOT EXISTS collected(name TEXT, path BLOB, first BLOB, last BLOB, PRIMARY KEY(name, path));
CREATE TABLE IF NOT EXISTS left_out(location BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS traces(location BLOB PRIMARY KEY, stamp TEXT, sha256 TEXT);
CREATE TRIGGER IF NOT EXISTS returned AFTER INSERT ON documents WHEN new.collection = 'documents' BEGIN
    DELETE FROM traces WHERE location = new.location;
END;
CREATE TABLE IF NOT EXISTS sketches(location BLOB PRIMARY KEY, sketch BLOB, since REAL);
CREATE TABLE IF NOT EXISTS cached(path BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS digests(
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE, digest BLOB);
INSERT OR IGNORE INTO digests SELECT document, digest(text) FROM texts;
INSERT OR IGNORE INTO state SELECT 'unpurged', 'file' FROM sqlite_sequence WHERE name = 'documents';
CREATE TRIGGER IF NOT EXISTS purging AFTER DELETE ON documents BEGIN
    DELETE FROM vectors WHERE document = old.id;
    INSERT OR IGNORE INTO state SELECT 'unpurged', 'index' WHERE old.collection != 'agent_memories';
END;
PRAGMA user_version = {VERSION};
COMMIT;
"""


def digest(text: str) -> bytes:
    """The same for copies of a text."""
    return hashlib.sha256(" ".join(text.split()).encode()).digest()


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self.reading() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise UnreadableError(f"{path} was written by a newer version. Upgrade research-engine.")
            if version < VERSION:
                with contextlib.suppress(sqlite3.OperationalError):  # another process is setting it too
                    db.execute("PRAGMA journal_mode = WAL")
                db.create_function("digest", 1, digest)
                db.executescript(_SCHEMA)
            self.id: str = db.execute("SELECT value FROM state WHERE name = 'id'").fetchone()[0]

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None)) as db:
                db.executescript(
                    "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 268435456;"
                    "PRAGMA secure_delete = ON"
                )
                yield db
        except (sqlite3.OperationalError, OSError) as error:
            advice = "Free some space, or set RESEARCH_HOME to a folder that you may write to."
            raise StorageError(f"Cannot use the library {self.path}: {error}. {advice}") from None
        except sqlite3.DatabaseError as error:
            advice = "Restore it, or move it away and ingest your files again."
            raise UnreadableError(f"The library {self.path} is damaged ({error}). {advice}") from None

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction: all of it is stored, or none."""
        with self.reading() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    def purge(self) -> None:
        """Take what was deleted out of the file: the index only marks it until its segments are merged.

        That needs room on the disk. What cannot be done now stays due, and the next call does it.
        """
        with contextlib.suppress(StorageError), self.reading() as db:
            if due := db.execute("SELECT value FROM state WHERE name = 'unpurged'").fetchall():
                if due == [("file",)]:  # an earlier version left deleted text in free pages
                    db.execute("VACUUM")
                db.executescript(
                    "BEGIN IMMEDIATE; INSERT INTO words(words) VALUES ('optimize');"
                    "DELETE FROM state WHERE name = 'unpurged'; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)"
                )

"""Where vectors are kept. By default in the library's own file, and searched in memory."""

import threading
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from research_engine.inference.embedders import Vectors
from research_engine.library.database import Database


class VectorStore(Protocol):
    name: str

    def put(self, document: int, chunks: Sequence[int], vectors: Vectors) -> None:
        """Replace a document's vectors, which have length 1."""

    def drop(self, documents: Sequence[int]) -> None: ...

    def clear(self) -> None: ...

    def nearest(self, vector: Vectors, documents: Sequence[int], limit: int) -> list[tuple[int, float]]:
        """Chunks of these documents with their cosines, the nearest first."""

    def close(self) -> None: ...


class SqliteVectors:
    """Exact search: 100,000 vectors take 150 MB, and one product with them a few milliseconds."""

    name = "sqlite"

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._version: object = None
        self._documents = self._chunks = np.zeros(0, np.int64)
        self._vectors: Vectors = np.zeros((0, 0), np.float32)

    def put(self, document: int, chunks: Sequence[int], vectors: Vectors) -> None:
        row = (document, np.array(chunks, "<i8").tobytes(), vectors.astype("<f2").tobytes())
        with self._database.writing() as db:
            db.execute("REPLACE INTO vectors VALUES (NULL, ?, ?, ?)", row)

    def drop(self, documents: Sequence[int]) -> None:
        with self._database.writing() as db:
            db.executemany("DELETE FROM vectors WHERE document = ?", [(d,) for d in documents])

    def clear(self) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM vectors")

    def nearest(self, vector: Vectors, documents: Sequence[int], limit: int) -> list[tuple[int, float]]:
        with self._lock:
            self._refresh()
            if self._vectors.shape[1] != len(vector):
                return []
            rows = np.flatnonzero(np.isin(self._documents, documents))
            cosines = (self._vectors @ vector)[rows]
            best = np.argpartition(-cosines, limit)[:limit] if len(rows) > limit else np.arange(len(rows))
            found = zip(self._chunks[rows[best]].tolist(), cosines[best].tolist(), strict=True)
            return sorted(found, key=lambda pair: -pair[1])

    def close(self) -> None:
        self._version, self._vectors = None, np.zeros((0, 0), np.float32)

    def _refresh(self) -> None:
        """Load them again if any process has changed them."""
        with self._database.reading() as db:
            db.execute("BEGIN")
            version = db.execute(
                "SELECT count(*), max(id) FROM vectors INDEXED BY sqlite_autoindex_vectors_1"
            )
            if (latest := version.fetchone()) == self._version:
                return
            sizes = "SELECT total(length(chunks)) / 8, total(length(vectors)) / 2 FROM vectors"
            count, values = map(int, db.execute(sizes).fetchone())
            self._documents, self._chunks = np.empty((2, count), np.int64)
            self._vectors, at = np.empty((count, values // max(count, 1)), np.float32), 0
            for document, chunks, vectors in db.execute("SELECT document, chunks, vectors FROM vectors"):
                rows = slice(at, at := at + len(chunks) // 8)
                self._documents[rows], self._chunks[rows] = document, np.frombuffer(chunks, "<i8")
                self._vectors[rows] = np.frombuffer(vectors, "<f2").reshape(self._vectors[rows].shape)
            self._version = latest

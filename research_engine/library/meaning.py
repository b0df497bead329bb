"""Search by meaning: embed the stored documents, and find the chunks nearest to a query."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from filelock import BaseFileLock, FileLock, Timeout

from research_engine import thresholds
from research_engine.errors import ServiceError, UnreadableError
from research_engine.inference.embedders import Embedder, TooLongError, Vectors
from research_engine.library.chunks import Chunk, halves, merged, pieces
from research_engine.library.shelves import Entry, Scope, Shelves
from research_engine.library.vectors import VectorStore
from research_engine.settings import Settings

BATCH = 16


class Meaning:
    def __init__(self, shelves: Shelves, embedder: Embedder, store: VectorStore, settings: Settings) -> None:
        self._shelves, self._embedder, self.store, self._settings = shelves, embedder, store, settings
        self._maker = f"{embedder.name} in {store.name}"

    def nearest(self, query: str, documents: Sequence[int], limit: int) -> list[int]:
        if self._stored_maker() not in (None, self._maker):
            raise ServiceError(
                "The library's vectors are from another embedder or store, so it was searched by keyword "
                "alone. `research ingest` embeds it again."
            )
        _, vector = next(self._embedded([Chunk(0, 0, "", query)]))
        found = self.store.nearest(vector, documents, limit)
        return [chunk for chunk, cosine in found if cosine >= thresholds.NEAR_FLOOR]

    def catch_up(
        self, scope: Scope, progress: Callable[[int, int], None], say: Callable[[str], None]
    ) -> None:
        """Embed the documents that lack vectors, each on its own, so that a stop loses little."""
        with self._lock(-1):
            self._adopt(say)
            self._embed_waiting(scope, progress)

    def top_up(self, scope: Scope, wait_seconds: float) -> None:
        """The same, but it waits for no long ingest, and discards no other embedder's vectors."""
        with contextlib.suppress(Timeout), self._lock(wait_seconds):
            if self._stored_maker() in (None, self._maker):
                self._adopt(lambda _: None)
                self._embed_waiting(scope, lambda *_: None)

    def _lock(self, wait_seconds: float) -> BaseFileLock:
        return FileLock(f"{self._shelves.database.path}.embedding", timeout=wait_seconds)

    def _embed_waiting(self, scope: Scope, progress: Callable[[int, int], None]) -> None:
        self.forget_dropped()
        waiting = [entry for entry in self._shelves.entries(scope) if not (entry.embedded or entry.error)]
        for number, entry in enumerate(waiting):
            progress(number, len(waiting))
            with contextlib.suppress(UnreadableError):  # removed meanwhile
                self._embed(entry)

    def forget_dropped(self) -> None:
        with self._shelves.database.reading() as db:
            if dropped := db.execute("SELECT document FROM dropped").fetchall():
                self.store.drop([row[0] for row in dropped])
                db.executemany("DELETE FROM dropped WHERE document = ?", dropped)

    def _stored_maker(self) -> str | None:
        with self._shelves.database.reading() as db:
            return next(
                (row[0] for row in db.execute("SELECT value FROM state WHERE name = 'vectors'")), None
            )

    def _adopt(self, say: Callable[[str], None]) -> None:
        """Vectors of two embedders cannot be compared, so a change starts afresh."""
        if (earlier := self._stored_maker()) != self._maker:
            if earlier:
                say(f"The embedder or its store changed (was: {earlier}), so everything is embedded again.")
            with self._shelves.database.writing() as db:
                db.execute("UPDATE documents SET embedded = 0")
                db.execute("DELETE FROM vectors")
                db.execute("DELETE FROM state WHERE name = 'vectors'")
            self.store.clear()
            with self._shelves.database.writing() as db:
                db.execute("INSERT INTO state VALUES ('vectors', ?)", (self._maker,))

    def _embed(self, entry: Entry) -> None:
        by_meaning = self._settings.embed_base_url and entry.collection != "agent_memories"
        wanted = self._at_boundaries(entry) if by_meaning else list(self._shelves.chunks(entry.id).values())
        embedded = list(self._embedded(wanted))
        if ids := self._shelves.recut(entry.id, [chunk for chunk, _ in embedded]):
            self.store.put(entry.id, ids, np.stack([vector for _, vector in embedded]))
        with self._shelves.database.writing() as db:
            db.execute("UPDATE documents SET embedded = 1 WHERE id = ?", (entry.id,))

    def _at_boundaries(self, entry: Entry) -> list[Chunk]:
        """A chunk ends where the next sentence is further away than `SEMANTIC_BOUNDARY_THRESHOLD`."""
        limit = min(self._settings.max_chunk_tokens, self._embedder.max_tokens)
        sentences = list(pieces(self._shelves.document(entry.location), limit, by_sentence=True))
        bare = self._embedded([Chunk(s.start, s.end, "", s.text) for s in sentences])
        cuts = frozenset(
            sentence.start
            for (_, before), (sentence, vector) in itertools.pairwise(bare)
            if 1 - float(before @ vector) > self._settings.semantic_boundary_threshold
        )
        return merged(sentences, limit, cuts)

    def _embedded(self, chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Vectors]]:
        """An empty chunk is skipped, and one that the embedder counts as too long is split."""
        chunks = [chunk for chunk in chunks if chunk.text.strip()]
        for first in range(0, len(chunks), BATCH):
            batch = chunks[first : first + BATCH]
            try:
                vectors = self._embedder.embed([c.with_heading if c.heading else c.text for c in batch])
            except TooLongError:
                if len(batch) == 1 and len(batch[0].with_heading) < 8:
                    raise
                for chunk in batch if len(batch) > 1 else halves(batch[0]):
                    yield from self._embedded([chunk])
            else:
                yield from zip(batch, vectors, strict=True)

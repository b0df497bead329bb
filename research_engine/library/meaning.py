"""Search by meaning: embed the stored documents, and find the chunks nearest to a query."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from filelock import FileLock, Timeout

from research_engine.core import thresholds
from research_engine.core.errors import ServiceError, UnreadableError
from research_engine.core.settings import Settings
from research_engine.inference.embedders import Embedder
from research_engine.library.chunks import Chunk
from research_engine.library.embedding import embedded, semantic_chunks
from research_engine.library.reading import cut
from research_engine.library.records import Entry, RecordStore, Scope
from research_engine.library.vectors import VectorStore
from research_engine.runs.files import writing


class Meaning:
    def __init__(
        self, record_store: RecordStore, embedder: Embedder, store: VectorStore, settings: Settings
    ) -> None:
        self._record_store, self._embedder, self.store, self._settings = (
            record_store,
            embedder,
            store,
            settings,
        )
        self._maker = f"{embedder.name} in {store.name}"

    def nearest(self, query: str, documents: Sequence[int], limit: int) -> list[int]:
        if self._stored_maker() not in (None, self._maker):
            raise ServiceError(
                "The library's vectors are from another embedder or store, so it was searched by keyword "
                "alone. `research ingest` embeds it again."
            )
        _, vector = next(embedded([Chunk(0, 0, "", query)], self._embedder))
        found = self.store.nearest(vector, documents, limit)
        return [chunk for chunk, cosine in found if cosine >= thresholds.NEAR_FLOOR]

    def catch_up(
        self,
        scope: Scope,
        progress: Callable[[int, int], None],
        say: Callable[[str], None],
        *,
        again: bool = False,
    ) -> None:
        """Embed the documents that lack vectors, or cut and embed all `again`. A stop loses at most one."""
        with self._turn(-1):
            self._adopt(say)
            self._embed_all(scope, progress, again=again)

    def top_up(self, scope: Scope, wait_seconds: float) -> None:
        """The same, but it waits for no long ingest, and discards no other embedder's vectors."""
        with self._turn(wait_seconds) as is_ours:
            if is_ours and self._stored_maker() in (None, self._maker):
                self._adopt(lambda _: None)
                self._embed_all(scope, lambda *_: None, again=False)

    @contextlib.contextmanager
    def _turn(self, wait_seconds: float) -> Iterator[bool]:
        """One process embeds at a time. False if the wait was in vain."""
        lock = FileLock(f"{self._record_store.database.path}.embedding")
        with writing(self._record_store.database.path), contextlib.suppress(Timeout):
            lock.acquire(wait_seconds)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def _embed_all(self, scope: Scope, progress: Callable[[int, int], None], *, again: bool) -> None:
        self.forget_dropped()
        waiting = [e for e in self._record_store.entries(scope) if not e.error and (again or not e.embedded)]
        for number, entry in enumerate(waiting):
            progress(number, len(waiting))
            with contextlib.suppress(UnreadableError):  # removed meanwhile
                self._embed(entry, self._chunks(entry, again=again))

    def forget_dropped(self) -> None:
        with self._record_store.database.reading() as db:
            dropped = db.execute("SELECT document FROM dropped").fetchall()
        if dropped:
            self.store.drop([row[0] for row in dropped])
            with self._record_store.database.writing() as db:
                db.executemany("DELETE FROM dropped WHERE document = ?", dropped)

    def _stored_maker(self) -> str | None:
        with self._record_store.database.reading() as db:
            return next(
                (row[0] for row in db.execute("SELECT value FROM state WHERE name = 'vectors'")), None
            )

    def _adopt(self, say: Callable[[str], None]) -> None:
        """Vectors of two embedders cannot be compared, so a change starts afresh."""
        if (earlier := self._stored_maker()) != self._maker:
            if earlier:
                say(f"The embedder or its store changed (was: {earlier}), so everything is embedded again.")
            with self._record_store.database.writing() as db:
                db.execute("UPDATE documents SET embedded = 0")
                db.execute("DELETE FROM vectors")
                db.execute("DELETE FROM state WHERE name = 'vectors'")
            self.store.clear()
            with self._record_store.database.writing() as db:
                db.execute("INSERT INTO state VALUES ('vectors', ?)", (self._maker,))

    def _chunks(self, entry: Entry, *, again: bool) -> list[Chunk]:
        """A memory's chunks are its claims, so they are never cut anew."""
        if entry.collection != "agent_memories" and self._settings.embed_base_url:
            return semantic_chunks(
                self._record_store.document(entry.location), self._embedder, self._settings
            )
        if entry.collection != "agent_memories" and again:
            return cut(self._record_store.document(entry.location), self._settings)
        return list(self._record_store.chunks(entry.id).values())

    def _embed(self, entry: Entry, wanted: Sequence[Chunk]) -> None:
        pairs = list(embedded(wanted, self._embedder))
        if ids := self._record_store.recut(entry.id, [chunk for chunk, _ in pairs]):
            self.store.put(entry.id, ids, np.stack([vector for _, vector in pairs]))
        with self._record_store.database.writing() as db:
            db.execute("UPDATE documents SET embedded = 1 WHERE id = ?", (entry.id,))

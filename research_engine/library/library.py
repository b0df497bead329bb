"""The library as its users see it: ingest, search, remove."""

import contextlib
import functools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from research_engine.core.errors import ResearchError, ServiceError, StorageError, UsageError
from research_engine.core.settings import Settings
from research_engine.inference.embedders import load_embedder
from research_engine.inference.encoders import CrossRanker, Ranker
from research_engine.inference.store import ModelStore, load_encoder
from research_engine.library.keywords import best_chunks, best_documents
from research_engine.library.meaning import Meaning
from research_engine.library.records import Entry, Hit, RecordStore, Scope
from research_engine.library.reindexing import cut_again, read_again
from research_engine.library.sync import Changes, Progress
from research_engine.library.vectors import SqliteVectors, VectorStore

DOCUMENTS = Scope("documents")
FUSION = 60  # reciprocal rank fusion's customary constant


@dataclass(frozen=True)
class Matches:
    hits: list[Hit]  # best first
    by_meaning: list[Hit]  # those that the vectors found, nearest first
    warning: str = ""


class Library:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.record_store = RecordStore(settings.home)
        self._meaning: Meaning | None = None
        self._ranker: Ranker | None = None
        self._loading = threading.Lock()

    def close(self) -> None:
        if self._meaning:
            self._meaning.store.close()
        self._meaning = None

    def meaning(self, say: Callable[[str], None] | None = None, *, afresh: bool = False) -> Meaning | None:
        """None if the embedder is switched off. It is downloaded only if there is someone to `say` so to."""
        with self._loading:
            if (afresh or self._meaning is None) and (embedder := load_embedder(self.settings, say)):
                store = self._meaning.store if self._meaning else self._vector_store()
                self._meaning = Meaning(self.record_store, embedder, store, self.settings)
            return self._meaning

    def ranker(self, say: Callable[[str], None]) -> Ranker | None:
        """None if it is not installed."""
        with self._loading:
            if self._ranker is None:
                store = ModelStore.on_disk(self.settings.models_dir)
                self._ranker = load_encoder(CrossRanker, self.settings.ranker, store, say)
            return self._ranker

    def reindex(self, progress: Callable[[str, int, int], None]) -> Changes:
        """Read, cut and embed every document again. An exception from `progress` stops it, with no loss.

        If the embedder cannot be loaded, documents that have vectors keep their cut, with a warning.
        """
        reading, embedding = (functools.partial(progress, phase) for phase in ("Reading", "Embedding"))
        changes, alike = read_again(
            self.record_store, self.record_store.entries(DOCUMENTS), self.settings, reading
        )
        entries, say = self.record_store.entries(DOCUMENTS), changes.notes.append
        try:
            meaning = self.meaning(say, afresh=True)  # its server may have another model by now
        except ServiceError as error:
            changes.warnings.append(f"Nothing was embedded. {error}")
            meaning, entries = None, [entry for entry in entries if not entry.embedded]
        if meaning:
            meaning.catch_up(DOCUMENTS, embedding, say, again=True)
            meaning.catch_up(Scope("agent_memories"), embedding, say, again=True)
        else:
            cut_again(self.record_store, entries, self.settings, reading)
        self.record_store.database.purge()
        done = {entry.location for entry in entries}
        self.record_store.store([record for record in alike if record.location in done])
        return changes

    def embed(self, scopes: Sequence[Scope], progress: Progress, say: Callable[[str], None]) -> None:
        if meaning := self.meaning(say):
            for scope in scopes:
                meaning.catch_up(scope, progress, say)

    def top_up(self, scope: Scope, wait_seconds: float) -> None:
        """Embed a few new documents if that is simple. Else keywords find them until the next `ingest`."""
        with contextlib.suppress(ServiceError):
            if meaning := self.meaning():
                meaning.top_up(scope, wait_seconds)

    def search(self, query: str, scope: Scope, limit: int) -> Matches:
        """BM25 and vectors, fused. Whatever is wrong with the vectors, keywords still answer.

        An empty query gives the documents' openings.
        """
        documents = self._without_copies(self.record_store.searchable(scope), query)
        if not query:
            return Matches(
                list(self.record_store.hits(self.record_store.first_chunks(documents[:limit])).values()), []
            )
        by_keyword, by_meaning, warning = (
            best_chunks(self.record_store.database, query, documents, limit),
            [],
            "",
        )
        try:
            if self.record_store.has_vectors(scope) and (meaning := self.meaning()):
                by_meaning = meaning.nearest(query, documents, limit)
        except ServiceError as error:
            warning = str(error)
        if not by_keyword and (lists := self.record_store.searchable(scope, word_lists=True)):
            by_keyword = best_chunks(self.record_store.database, query, lists, 1)
        scores: dict[int, float] = defaultdict(float)
        for ranked in (by_keyword, by_meaning):
            for place, chunk in enumerate(ranked):
                scores[chunk] += 1 / (FUSION + place)
        best = sorted(scores, key=lambda chunk: -scores[chunk])[:limit]
        hits = self.record_store.hits(best)
        return Matches(
            [hits[c] for c in best if c in hits], [hits[c] for c in by_meaning if c in hits], warning
        )

    def find(self, names: Sequence[str], scope: Scope) -> list[Entry]:
        """The entries with these ids or locations, or under these folders."""
        known: defaultdict[str | Path, list[Entry]] = defaultdict(list)
        for entry in self.record_store.entries(scope):
            path = Path(entry.location)
            for key in list[str | Path]([str(entry.id), entry.location, path, *path.parents]):
                known[key].append(entry)
        found: list[Entry] = []
        for name in dict.fromkeys(names):
            by_id, by_path = known[name], known[Path(os.path.realpath(os.path.expanduser(name)))]
            if name.isdigit() and by_id and by_path:
                raise UsageError(
                    f"{name} is both a folder and the id of {by_id[0].location}. Give ./{name}, or that path."
                )
            if not (name and (named := by_id + by_path)):
                raise UsageError(f"{name} is not in the library. `research library list` shows what is.")
            found += named
        return list(dict.fromkeys(found))

    def remove(self, entries: Sequence[Entry]) -> None:
        """All or none. An upload's file goes with it. Any other stays where it is."""
        self.record_store.remove(entries)
        with contextlib.suppress(StorageError):  # then the server does it when it starts
            for entry in entries:
                if entry.collection == "documents" and self.record_store.uploads.holds(entry.location):
                    self.finish_removing(entry.location)
        self.record_store.database.purge()
        with contextlib.suppress(ResearchError):  # then the next ingest does it
            if any(entry.embedded for entry in entries) and (meaning := self.meaning()):
                meaning.forget_dropped()

    def finish_removing(self, upload: str) -> None:
        """Until its file has gone it stays left out, so that it cannot come back."""
        self.record_store.uploads.discard(upload)
        if not os.path.exists(upload):
            self.record_store.let_in([upload])

    def _without_copies(self, documents: list[int], query: str) -> list[int]:
        """Copies differ only in their names, so the one whose name fits the query stands for all."""
        if not (groups := self.record_store.copies(documents)):
            return documents
        ranked = best_documents(
            self.record_store.database, query, [copy for group in groups for copy in group]
        )
        places = {document: place for place, document in enumerate(ranked)}
        spare = {c for group in groups for c in sorted(group, key=lambda c: places.get(c, len(places)))[1:]}
        return [document for document in documents if document not in spare]

    def _vector_store(self) -> VectorStore:
        if not self.settings.qdrant_url:
            return SqliteVectors(self.record_store.database)
        try:
            from research_engine.library.qdrant import QdrantVectors
        except ImportError:
            raise ServiceError('QDRANT_URL needs the qdrant extra. Run `pip install ".[qdrant]"`.') from None
        return QdrantVectors(
            self.settings.qdrant_url, self.settings.qdrant_api_key, self.record_store.database.id
        )

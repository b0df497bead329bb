"""Find passages by meaning in whatever a run has read, be it a file or a page."""

import functools
import hashlib
import heapq
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence

import numpy as np

from research_engine.core import thresholds
from research_engine.core.records import Document, Passage
from research_engine.core.settings import Settings
from research_engine.inference.embedders import Embedder, Vectors
from research_engine.library.chunks import Chunk
from research_engine.library.embedding import embedded, semantic_chunks
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import wording

KEPT_DOCUMENTS = 200
LEAST_CHARS, MOST_CHARS = 120, 800  # of a passage
ROWS = 150  # a source with more has them found by keyword and as tables

Embedded = tuple[list[Chunk], Vectors]


class Nearness:
    """Vectors are kept from run to run, so a chat embeds its files once."""

    def __init__(self, embedder: Embedder, settings: Settings) -> None:
        self._embedder, self._settings = embedder, settings
        self._kept: OrderedDict[bytes, Embedded] = OrderedDict()
        self._lock = threading.Lock()
        self._vector = functools.lru_cache(maxsize=2048)(self._embed)

    def similarity(self, one: str, other: str) -> float:
        return float(self._vector(one) @ self._vector(other))

    def _embed(self, text: str) -> Vectors:
        return next(embedded([Chunk(0, 0, "", text[:MOST_CHARS].strip() or "-")], self._embedder))[1]

    def suggest(self, queries: Sequence[str], index: Index) -> None:
        """Tell the index which stretches are nearest to each query."""
        with self._lock:
            documents = list(index.documents)
            share = thresholds.EMBEDDED_CHARS / max(sum(len(d.text) for d in documents), 1)
            held = [(d, *self._of(d, index, round(share * len(d.text)))) for d in documents]
        for query in queries:
            vector = self._vector(query)
            near = (
                (float(cosine), document.location, chunk.start, chunk.end)
                for document, chunks, vectors in held
                for chunk, cosine in zip(chunks, vectors @ vector if chunks else (), strict=True)
            )
            for cosine, location, start, end in heapq.nlargest(thresholds.CANDIDATES // 2, near):
                if cosine >= thresholds.NEAR_FLOOR:
                    index.suggest(query, location, [(start, end)])

    def _of(self, document: Document, index: Index, allowance: int) -> Embedded:
        key = hashlib.sha256(document.text.encode()).digest()
        if key not in self._kept:
            if self._settings.embed_base_url and 2 * len(document.text) <= allowance:
                chunks = semantic_chunks(document, self._embedder, self._settings)
            else:
                chunks = list(_openings(index.passages_of(document), allowance))
            pairs = list(embedded(chunks, self._embedder))
            self._kept[key] = [chunk for chunk, _ in pairs], np.array([vector for _, vector in pairs])
        self._kept.move_to_end(key)
        if len(self._kept) > KEPT_DOCUMENTS:
            self._kept.popitem(last=False)
        return self._kept[key]


def _openings(passages: Sequence[Passage], allowance: int) -> Iterator[Chunk]:
    """Of a long source, less of each passage is read; of a very long one, only the longest passages."""
    few_rows = sum(passage.kind == "row" for passage in passages) <= ROWS
    wanted = [passage for passage in passages if few_rows or passage.kind != "row"]
    longest = heapq.nlargest(max(allowance // LEAST_CHARS, 1), wanted, key=lambda p: p.end - p.start)
    fits = sum(passage.end - passage.start for passage in longest) <= allowance
    chars = MOST_CHARS if fits else min(allowance // max(len(longest), 1), MOST_CHARS)
    for passage in longest:
        heading = "".join(passage.headings[-1:])[: chars // 4]
        yield Chunk(passage.start, passage.end, heading, wording(passage)[: max(chars, LEAST_CHARS)])

"""Embed a document's chunks, for the library or for one run."""

import itertools
from collections.abc import Iterator, Sequence

from research_engine.core.records import Document
from research_engine.core.settings import Settings
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.embedders import USUAL_TOKENS, Embedder, TooLongError, Vectors
from research_engine.library.chunks import Chunk, halves, merged, pieces

BATCH = 16


def semantic_chunks(document: Document, embedder: Embedder, settings: Settings) -> list[Chunk]:
    """A chunk ends where the next sentence is further away than `SEMANTIC_BOUNDARY_THRESHOLD`."""
    short = estimate_tokens(document.text) <= USUAL_TOKENS  # not worth trying how much a server reads
    limit = min(settings.max_chunk_tokens, USUAL_TOKENS if short else embedder.max_tokens)
    sentences = list(pieces(document, limit, by_sentence=True))
    bare = embedded([Chunk(s.start, s.end, "", s.text) for s in sentences], embedder)
    cuts = frozenset(
        sentence.start
        for (_, before), (sentence, vector) in itertools.pairwise(bare)
        if 1 - float(before @ vector) > settings.semantic_boundary_threshold
    )
    return merged(sentences, limit, cuts)


def embedded(chunks: Sequence[Chunk], embedder: Embedder) -> Iterator[tuple[Chunk, Vectors]]:
    """An empty chunk is skipped, and one that the embedder counts as too long is split."""
    chunks = [chunk for chunk in chunks if chunk.text.strip()]
    for first in range(0, len(chunks), BATCH):
        batch = chunks[first : first + BATCH]
        try:
            vectors = embedder.embed([c.with_heading if c.heading else c.text for c in batch])
        except TooLongError:
            if len(batch) == 1 and len(batch[0].with_heading) < 8:
                raise
            for chunk in batch if len(batch) > 1 else halves(batch[0]):
                yield from embedded([chunk], embedder)
        else:
            yield from zip(batch, vectors, strict=True)

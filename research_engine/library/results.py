"""A search of the library for a person to read: fused, then ordered by the ranker."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass

from research_engine.core import thresholds
from research_engine.core.records import Document
from research_engine.library.chunks import Chunk
from research_engine.library.library import Library
from research_engine.library.records import Scope
from research_engine.retrieval.ranking import LanguageRanker
from research_engine.retrieval.words import terms


@dataclass(frozen=True)
class LibraryResult:
    location: str
    title: str
    heading: str
    text: str
    page: int | None
    place: str
    score: float | None  # the ranker's, if it is installed
    document: int  # its id
    start: int  # of the line that matches best, in its saved text
    end: int


def ranked_results(
    library: Library, query: str, scope: Scope, limit: int, say: Callable[[str], None]
) -> list[LibraryResult]:
    matches = library.search(query, scope, max(limit, thresholds.CANDIDATES))
    if matches.warning:
        say(matches.warning)
    scores: list[float | None] = [None] * len(matches.hits)
    if matches.hits and (ranker := library.ranker(say)):
        texts = [hit.chunk.with_heading for hit in matches.hits]
        scores = [round(score, 2) for score in LanguageRanker(ranker, None).rank(query, texts)]
    read = functools.cache(
        functools.partial(library.record_store.document, remembered=scope.collection == "agent_memories")
    )
    ranked = sorted(zip(matches.hits, scores, strict=True), key=lambda pair: -(pair[1] or 0))
    results = []
    for hit, score in ranked[:limit]:
        document, chunk = read(hit.location), hit.chunk
        start, end = _best_line(document, chunk, query)
        where = document.page_at(start), document.place_at(start)
        shown = hit.location, hit.title, chunk.heading, chunk.text
        results.append(LibraryResult(*shown, *where, score, hit.document, start, end))
    return results


def _best_line(document: Document, chunk: Chunk, query: str) -> tuple[int, int]:
    """Its span. A chunk may run over several pages or rows, and the reader wants the one that matched."""
    wanted, lines = terms(query), re.compile(r".+").finditer(document.text, chunk.start, chunk.end)
    best = max(lines, key=lambda line: len(terms(line[0]) & wanted), default=None)
    return best.span() if best else (chunk.start, chunk.end)

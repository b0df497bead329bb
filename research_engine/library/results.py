"""A search of the library for a person to read: fused, then ordered by the ranker."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from research_engine import thresholds
from research_engine.library.library import Library
from research_engine.library.shelves import Scope
from research_engine.retrieval.multilingual import LanguageRanker


@dataclass(frozen=True)
class LibraryResult:
    location: str
    title: str
    heading: str
    text: str
    page: int | None
    place: str
    score: float | None  # the ranker's, if it is installed


def ranked_results(
    library: Library, query: str, scope: Scope, limit: int, say: Callable[[str], None]
) -> list[LibraryResult]:
    matches = library.search(query, scope, max(limit, thresholds.KEYWORD_CANDIDATES))
    if matches.warning:
        say(matches.warning)
    scores: list[float | None] = [None] * len(matches.hits)
    if matches.hits and (ranker := library.ranker(say)):
        texts = [hit.chunk.with_heading for hit in matches.hits]
        scores = [round(score, 2) for score in LanguageRanker(ranker, None).rank(query, texts)]
    read = functools.cache(
        functools.partial(library.shelves.document, remembered=scope.collection == "agent_memories")
    )
    ranked = sorted(zip(matches.hits, scores, strict=True), key=lambda pair: -(pair[1] or 0))
    return [
        LibraryResult(
            hit.location,
            hit.title,
            hit.chunk.heading,
            hit.chunk.text,
            read(hit.location).page_at(hit.chunk.start),
            read(hit.location).place_at(hit.chunk.start),
            score,
        )
        for hit, score in ranked[:limit]
    ]

"""Order passages and leads: by a ranker, and by the fused ranks of several."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from research_engine.core import thresholds
from research_engine.core.records import Passage
from research_engine.inference.encoders import Ranker, Similarity
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import COMMON_WORDS, detect
from research_engine.retrieval.passages import sentences, with_context
from research_engine.retrieval.words import overlap, terms

T = TypeVar("T", bound=Hashable)

SPLIT_PASSAGES = 4  # the best, whose sentences are ranked


class KeywordRanker:
    """Stands in for the cross-encoder: the share of the query's words, on about the same scale."""

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        wanted = terms(query)
        shares = ((overlap(wanted, found), overlap(found, wanted)) for found in map(terms, texts))
        # Between equals, the text that is about little else wins.
        return [12 * share - 7 + focus / 2 for share, focus in shares]


class LanguageRanker:
    """Where query or text is not English, a text gets the better of the English and a multilingual score."""

    def __init__(self, english: Ranker, similarity: Similarity | None) -> None:
        self._english, self._similarity = english, similarity

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        scores, foreign_query = self._english.rank(query, texts), detect(query) != "en"
        return [
            max(score, self._any_language(query, text)) if foreign_query or detect(text) != "en" else score
            for score, text in zip(scores, texts, strict=True)
        ]

    def _any_language(self, query: str, text: str) -> float:
        """On the English ranker's scale."""
        shared = overlap(terms(query) - COMMON_WORDS.get(detect(query), frozenset()), terms(text))
        if self._similarity is None:
            return 10 * shared - 2 if shared else -12
        return 15 * (self._similarity.similarity(query, text) + shared / 2) - 6.5


def fused(rankings: Iterable[Sequence[T]], damping: int = 2) -> list[T]:
    """By reciprocal rank, which needs no common scale. More `damping` puts agreement above a first place."""
    votes: defaultdict[T, float] = defaultdict(float)
    for ranking in rankings:
        for place, item in enumerate(ranking):
            votes[item] += 1 / (damping + place)
    return sorted(votes, key=lambda item: -votes[item])


def ranked(query: str, passages: Sequence[Passage], ranker: Ranker) -> list[Passage]:
    """Best first, each with its score."""
    scores = ranker.rank(query, list(map(with_context, passages)))
    scored = (dataclasses.replace(p, score=score) for p, score in zip(passages, scores, strict=True))
    return sorted(scored, key=lambda passage: -passage.score)


def best_sentences(query: str, index: Index, ranker: Ranker) -> list[Passage]:
    found = index.search(query, thresholds.CANDIDATES // 2)
    found = found or [p for document in index.documents for p in index.passages_of(document)[:3]]
    best = ranked(query, found, ranker)[:SPLIT_PASSAGES]
    return ranked(query, [sentence for passage in best for sentence in sentences(passage)], ranker)

"""Ranking where the question or the text is not English, and the English ranker would find nothing."""

from collections.abc import Sequence

from research_engine import thresholds
from research_engine.inference.encoders import Ranker, Similarity
from research_engine.retrieval.language import COMMON_WORDS, detect
from research_engine.retrieval.words import overlap, terms


class LanguageRanker:
    """A text gets the best score that any ranker fit to judge it gives, so none can hide it alone."""

    def __init__(self, english: Ranker, similarity: Similarity | None) -> None:
        self._english = english
        self._similarity = similarity
        self.translations: dict[str, str] = {}  # into English, by question

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        scores = self._english.rank(self.translations.get(query, query), texts)
        foreign_query = detect(query) != "en"
        return [
            max(score, self._any_language(query, text)) if foreign_query or detect(text) != "en" else score
            for score, text in zip(scores, texts, strict=True)
        ]

    def _any_language(self, query: str, text: str) -> float:
        """On the English ranker's scale."""
        shared = overlap(terms(query) - COMMON_WORDS.get(detect(query), frozenset()), terms(text))
        if (model := self._similarity) is None:
            return thresholds.RELEVANCE_FLOOR + (10 * shared if shared else -10)
        return thresholds.RELEVANCE_FLOOR + 15 * (
            model.similarity(query, text) + shared / 2 - thresholds.SIMILAR_FLOOR
        )

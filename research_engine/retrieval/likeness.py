"""How alike two texts are in meaning."""

from research_engine.retrieval.words import terms


class WordSimilarity:
    """Stands in for the embedder: the cosine of the two sets of words."""

    def similarity(self, one: str, other: str) -> float:
        first, second = terms(one), terms(other)
        return len(first & second) / float(max(len(first) * len(second), 1) ** 0.5)

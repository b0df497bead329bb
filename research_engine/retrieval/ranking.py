"""BM25 narrows, then the ranker orders passages, then their sentences."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.inference.encoders import Ranker
from research_engine.records import Document, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences, with_context
from research_engine.retrieval.words import overlap, terms, tokens


class KeywordRanker:
    """Stands in for the cross-encoder: the share of the query's words, on the same scale."""

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        wanted = terms(query)
        return [thresholds.RELEVANCE_FLOOR + 12 * (overlap(wanted, terms(text)) - 0.4) for text in texts]


class Ranking:
    """One query's view of an index. Scores are kept, so that ranking again after more reading is cheap."""

    def __init__(self, query: str, index: Index, ranker: Ranker, scale: float = 1) -> None:
        self.query = query
        self.index = index
        self._ranker = ranker
        self._scale = scale
        self._scores: dict[str, float] = {}

    def best_sentences(self) -> list[Passage]:
        """Best first. A source that the question or a top sentence names gets a place near the top."""
        candidates = self.index.search(self.query, round(thresholds.KEYWORD_CANDIDATES * self._scale))
        ranked = self._sentences_of(candidates, round(thresholds.RANKED_PASSAGES * self._scale))
        mentions = " ".join([self.query, *(sentence.quote for sentence in ranked[:2])])
        boosted = {}
        for document in self.index.documents:
            if ranked and document is not ranked[0].document and is_named(document, mentions):
                own = (
                    self.index.search(self.query, 3, within=document) or self.index.passages_of(document)[:1]
                )
                for sentence in self._sentences_of(own, 2)[:2]:
                    lifted = min(sentence.score + thresholds.LINK_BONUS, ranked[0].score - 0.01)
                    floor = ranked[0].score - thresholds.SCORE_WINDOW / 2
                    boosted[sentence] = dataclasses.replace(sentence, score=max(lifted, floor))
        merged = [*boosted.values(), *(sentence for sentence in ranked if sentence not in boosted)]
        return sorted(merged, key=lambda sentence: -sentence.score)

    def scored(self, passages: Sequence[Passage]) -> list[Passage]:
        texts = [with_context(passage) for passage in passages]
        new = [text for text in dict.fromkeys(texts) if text not in self._scores]
        self._scores.update(zip(new, self._ranker.rank(self.query, new), strict=True))
        scored = [
            dataclasses.replace(p, score=self._scores[text]) for p, text in zip(passages, texts, strict=True)
        ]
        return sorted(scored, key=lambda passage: -passage.score)

    def _sentences_of(self, candidates: Sequence[Passage], keep: int) -> list[Passage]:
        weight = thresholds.PASSAGE_WEIGHT
        blended = [
            dataclasses.replace(sentence, score=weight * passage.score + (1 - weight) * sentence.score)
            for passage in self.scored(candidates)[:keep]
            for sentence in self.scored(sentences(passage))
        ]
        return sorted(blended, key=lambda sentence: -sentence.score)


def subject(document: Document) -> str:
    """The title without a qualifier or the site's name."""
    return re.split(r" \(| [-–—|·] |, ", document.title)[0]


def is_named(document: Document, text: str) -> bool:
    name = " ".join(tokens(subject(document)))
    return len(name) > 2 and f" {name} " in f" {' '.join(tokens(text))} "

"""BM25 narrows, then the ranker orders passages, then their sentences."""

import dataclasses
import re
import statistics
from collections.abc import Mapping, Sequence

from research_engine import thresholds
from research_engine.inference.encoders import Ranker
from research_engine.records import Document, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.passages import sentences, with_context
from research_engine.retrieval.words import overlap, terms, tokens


class KeywordRanker:
    """Stands in for the cross-encoder: the share of the query's words, on the same scale."""

    def rank(self, query: str, texts: Sequence[str]) -> list[float]:
        wanted = terms(query)
        shares = ((overlap(wanted, found), overlap(found, wanted)) for found in map(terms, texts))
        # Between equals, the text that is about little else wins.
        return [
            12 * (share - thresholds.KEYWORD_FLOOR) + thresholds.RELEVANCE_FLOOR + focus / 2
            for share, focus in shares
        ]


class Ranking:
    """One query's view of an index. Scores are kept, so that ranking again after more reading is cheap."""

    def __init__(
        self,
        query: str,
        index: Index,
        ranker: Ranker,
        scale: float = 1,
        also: Sequence[str] = (),
        prefixes: Mapping[Document, str] | None = None,
    ) -> None:
        self._prefixes = prefixes or {}  # words that are put before each of a source's passages
        self._keywords = " ".join([query, *also])  # with its translations
        self.query = query
        self.index = index
        self._ranker = ranker
        self._scale = scale
        self._scores: dict[tuple[str, str], float] = {}
        self._wordings = [query]

    def also_as(self, wording: str) -> None:
        """From now on a text's score is the mean of those for the query and for this."""
        self._wordings.append(wording)

    def asking(self, query: str) -> "Ranking":
        return Ranking(query, self.index, self._ranker, prefixes=self._prefixes)

    def best_within(self, document: Document) -> list[Passage]:
        found = self.index.search(self._keywords, thresholds.RANKED_PASSAGES, within=document)
        return self.sentences_of(
            found or self.index.passages_of(document)[:3], thresholds.RANKED_PASSAGES // 2
        )

    def best_sentences(self) -> list[Passage]:
        """Best first. A source that the question or a top sentence names comes near the top."""
        wanted = round(thresholds.KEYWORD_CANDIDATES * self._scale)
        candidates = self.index.search(self._keywords, wanted)
        for wording in self._wordings:
            candidates += self.index.suggested(wording)[:wanted]
        for wording in self._wordings[1:]:
            candidates += self.index.search(f"{self.query} {wording}", wanted // 2)
        language = detect(self.query)
        for document in self.index.documents:  # keywords find little in a text of another language
            if len(candidates) < 3 * wanted and detect(document.text) != language:
                candidates += self.index.passages_of(document)[:wanted]
        ranked = self.sentences_of(
            list(dict.fromkeys(candidates)), round(thresholds.RANKED_PASSAGES * self._scale)
        )
        return self._with_links(ranked)

    def _with_links(self, ranked: list[Passage]) -> list[Passage]:
        if not ranked:
            return []
        top, boosted = ranked[0], {}
        mentions = " ".join([self.query, *(sentence.quote for sentence in ranked[:2])])
        unanswered = still_open(self.query, [top])  # what a linked source should be asked
        for document in self.index.documents:
            if document is not top.document and is_named(document, mentions):
                own = self.index.search(unanswered, 3, within=document) + self.index.passages_of(document)[:1]
                onward = self.asking(f"{subject(document.title)}: {unanswered}")
                for place, sentence in enumerate(onward.sentences_of(list(dict.fromkeys(own)), 2)[:2]):
                    lifted = self.scored([sentence])[0].score + thresholds.LINK_BONUS
                    floor = top.score - (place + 1) * thresholds.LINK_BONUS
                    boosted[sentence] = dataclasses.replace(
                        sentence, score=min(max(lifted, floor), top.score - 0.01)
                    )
        linked = {top.document, *(sentence.document for sentence in boosted)}
        if len(linked) > 1:  # with a chain of sources in hand, look-alikes from elsewhere only mislead
            ranked = [
                s
                if s.document in linked
                else dataclasses.replace(s, score=s.score - thresholds.UNLINKED_PENALTY)
                for s in ranked
            ]
        merged = [*boosted.values(), *(sentence for sentence in ranked if sentence not in boosted)]
        return sorted(merged, key=lambda sentence: -sentence.score)

    def scored(self, passages: Sequence[Passage]) -> list[Passage]:
        texts = [self._prefixes.get(p.document, "") + with_context(p) for p in passages]
        for wording in self._wordings:
            new = [text for text in dict.fromkeys(texts) if (wording, text) not in self._scores]
            ranked = zip(new, self._ranker.rank(wording, new), strict=True)
            self._scores |= {(wording, text): score for text, score in ranked}
        scored = [
            dataclasses.replace(p, score=statistics.fmean(self._scores[w, text] for w in self._wordings))
            for p, text in zip(passages, texts, strict=True)
        ]
        return sorted(scored, key=lambda passage: -passage.score)

    def sentences_of(self, candidates: Sequence[Passage], keep: int) -> list[Passage]:
        weight = thresholds.PASSAGE_WEIGHT
        blended = [
            dataclasses.replace(sentence, score=weight * passage.score + (1 - weight) * sentence.score)
            for passage in self.scored(candidates)[:keep]
            for sentence in self.scored(sentences(passage))
        ]
        return sorted(blended, key=lambda sentence: -sentence.score)


def still_open(question: str, found: Sequence[Passage]) -> str:
    """The question without the words that these sentences already cover."""
    covered = terms(" ".join(map(with_context, found)))
    return " ".join(word for word in question.split() if not terms(word) or terms(word) - covered)


def subject(title: str) -> str:
    """The title without a qualifier or the site's name."""
    return re.split(r" \(| [-–—|·] |, ", title)[0]


def is_named(document: Document, text: str) -> bool:
    """Whether the text holds the document's subject, allowing for a word such as "team" after a name."""
    parts, words = subject(document.title).split(" "), f" {' '.join(tokens(text))} "
    name = tokens(" ".join(parts))
    while parts[1:] and re.fullmatch("[a-z]+", parts[-1]):
        parts.pop()
    bare = tokens(" ".join(parts))
    return any(
        len(form := " ".join(n)) > 2 and f" {form} " in words for n in (name, bare if len(bare) > 1 else name)
    )

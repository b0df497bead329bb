"""Find the sections that bear on a query. Keywords and vectors narrow; the ranker and the embedder order."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Protocol

from research_engine.core import thresholds
from research_engine.core.errors import ServiceError
from research_engine.core.records import Document
from research_engine.inference.encoders import Ranker, Similarity
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import interleaved
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.products import is_about, named_in, without_names
from research_engine.retrieval.ranking import fused
from research_engine.retrieval.sections import Section, section_of


class Meaning(Similarity, Protocol):
    def suggest(self, queries: Sequence[str], index: Index) -> None:
        """Tell the index which stretches are nearest to each query."""


@dataclass(frozen=True)
class Finder:
    index: Index
    ranker: Ranker
    meaning: Callable[[], Meaning | None]  # loads the embedder
    multilingual: Similarity | None
    warn: Callable[[str], None]

    def sections(
        self, queries: Sequence[str], candidates: int, tokens: int, products: Sequence[str] = ()
    ) -> list[list[Section]]:
        """Best first: by all queries together, then by each. One line that matches says little, so they are
        ranked whole."""
        try:
            if meaning := self.meaning():
                meaning.suggest(queries, self.index)
            return self._ordered(queries, candidates, tokens, products, self.multilingual or meaning)
        except ServiceError as error:
            self.warn(f"Passages were found by keyword alone. {error}")
            return self._ordered(queries, candidates, tokens, products, None)

    def _ordered(
        self,
        queries: Sequence[str],
        limit: int,
        tokens: int,
        products: Sequence[str],
        alike: Similarity | None,
    ) -> list[list[Section]]:
        """A question in everyday words may be answered by what only an expert's search finds."""
        found = (section for query in queries for section in self._candidates(query, limit, tokens))
        texts = {section: _text(section) for section in found}
        scores, votes = list[dict[Section, float]](), list[list[list[Section]]]()
        about = functools.cache(lambda *names: {d for d in self.index.documents if is_about(names, d)})
        for query in queries:
            first, topic = about(*named_in(query, products)), without_names(query, products)
            scores.append(dict(zip(texts, self.ranker.rank(topic, [*texts.values()]), strict=True)))
            votes.append(_votes(topic, scores[-1], texts, first, alike))
        scored = {
            section: tuple(dataclasses.replace(p, score=max(by[section] for by in scores)) for p in section)
            for section in texts
        }
        return [
            [scored[section] for section in fused(rankings, thresholds.FUSION)]
            for rankings in [[*itertools.chain(*votes)], *reversed(votes)]
        ]

    def _candidates(self, query: str, limit: int, tokens: int) -> Iterator[Section]:
        index, language = self.index, detect(query)
        by_keywords = index.search(query, 3 * limit)
        foreign = [
            document for document in index.documents if not by_keywords or detect(document.text) != language
        ]
        unmatched = interleaved(index.passages_of(document)[: 3 * limit] for document in foreign)
        for hits in (by_keywords, index.suggested(query), unmatched):
            yield from list(dict.fromkeys(section_of(hit, index, tokens) for hit in hits))[:limit]


def _votes(
    query: str,
    scores: Mapping[Section, float],
    texts: Mapping[Section, str],
    first: Set[Document],
    alike: Similarity | None,
) -> list[list[Section]]:
    """The ranker has two, and the embedder one."""
    ranked = sorted(texts, key=lambda s: (s[0].document not in first, -scores[s]))
    if not alike:
        return [ranked]
    return [
        ranked,
        ranked,
        sorted(ranked, key=lambda s: (s[0].document not in first, -alike.similarity(query, texts[s]))),
    ]


def _text(section: Section) -> str:
    first, *rest = section
    return " ".join([with_context(first), *(" ".join(passage.quote.split()) for passage in rest)])

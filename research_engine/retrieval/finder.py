"""Find the sections that bear on a query. Keywords and vectors narrow; the ranker and the embedder order."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from research_engine.core import thresholds
from research_engine.core.errors import ServiceError
from research_engine.inference.encoders import Ranker, Similarity
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import interleaved
from research_engine.retrieval.passages import context, with_context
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

    def sections(self, queries: Sequence[str], candidates: int, tokens: int) -> list[list[Section]]:
        """For each query, best first. They are ranked whole, since one line that matches says little."""
        try:
            if meaning := self.meaning():
                meaning.suggest(queries, self.index)
            return self._ordered(queries, candidates, tokens, self.multilingual or meaning)
        except ServiceError as error:
            self.warn(f"Passages were found by keyword alone. {error}")
            return self._ordered(queries, candidates, tokens, None)

    def _ordered(
        self, queries: Sequence[str], limit: int, tokens: int, alike: Similarity | None
    ) -> list[list[Section]]:
        """A question in everyday words may be answered by what only an expert's search finds."""
        found = (section for query in queries for section in self._candidates(query, limit, tokens))
        texts = {section: _text(section) for section in found}
        return [self._best(query, texts, alike) for query in queries]

    def _candidates(self, query: str, limit: int, tokens: int) -> Iterator[Section]:
        index, language = self.index, detect(query)
        by_keywords = index.search(query, 3 * limit)
        foreign = [
            document for document in index.documents if not by_keywords or detect(document.text) != language
        ]
        unmatched = interleaved(index.passages_of(document)[: 3 * limit] for document in foreign)
        for hits in (by_keywords, index.suggested(query), unmatched):
            yield from list(dict.fromkeys(section_of(hit, index, tokens) for hit in hits))[:limit]

    def _best(self, query: str, texts: Mapping[Section, str], alike: Similarity | None) -> list[Section]:
        scores = dict(zip(texts, self.ranker.rank(query, list(texts.values())), strict=True))
        rankings = [by_ranker := sorted(texts, key=lambda section: -scores[section])]
        if alike:
            rankings.append(sorted(by_ranker, key=lambda section: -alike.similarity(query, texts[section])))
            rankings.append(
                sorted(by_ranker, key=lambda section: -alike.similarity(query, context(section[0])))
            )
        # A source with several good sections is on the subject, which a lone match may not be.
        alone = fused(rankings, damping=thresholds.FUSION)
        places = {document: n for n, document in enumerate(fused([[s[0].document for s in alone]]))}
        by_source = sorted(alone, key=lambda section: places[section[0].document])
        best = fused([*rankings, by_source], damping=thresholds.FUSION)
        return [tuple(dataclasses.replace(p, score=scores[section]) for p in section) for section in best]


def _text(section: Section) -> str:
    first, *rest = section
    return " ".join([with_context(first), *(" ".join(passage.quote.split()) for passage in rest)])

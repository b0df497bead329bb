"""Select: the few whole sections that the model will read. Nothing here can refuse a question."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from research_engine.core import thresholds
from research_engine.core.records import Document, Passage
from research_engine.flow.plan import Task
from research_engine.retrieval.finder import Finder
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import in_order, interleaved, main_sections, name_of
from research_engine.retrieval.parts import part_in, passages_in
from research_engine.retrieval.sections import (
    Section,
    best_fitting,
    by_source,
    fit_whole,
    reading_on,
    sample,
    unbroken,
    with_the_rest,
)
from research_engine.retrieval.words import terms


@dataclass(frozen=True)
class Selection:
    shown: Sequence[Passage]  # as the model reads them
    sections: Sequence[Section] = ()  # all that were ranked, best first

    @property
    def ranked(self) -> list[Passage]:
        return list(dict.fromkeys(passage for section in self.sections for passage in section))


def select(
    task: Task, finder: Finder, budget: int, scale: float, seen: Collection[Passage] = ()
) -> Selection:
    """Half goes to the best for all queries. Each shares the rest with what the last answer cited.

    A section's queries are on separate points, so they share it all. What was `seen` is not shown again."""
    index = finder.index
    if task.is_on_whole_documents and index.documents:
        # Where the plan also names something to look for, that gets half.
        topic = dataclasses.replace(task, kind="question")
        found = select(topic, finder, budget // 2, scale) if task.searches else Selection(())
        sampled = _sampled(task, finder, budget // 2 if found.shown else budget)
        return Selection(in_order(list(dict.fromkeys([*sampled, *found.shown]))), found.sections)
    cited = list(dict.fromkeys(filter(None, (_found_again(quote, index) for quote in task.cited))))
    size = min(thresholds.SECTION_TOKENS, budget // thresholds.LEAST_SECTIONS)
    best, *each = finder.sections(task.queries, round(thresholds.CANDIDATES * scale), size, task.products)
    shares = [[reading_on(p, index, size) for p in cited[:2]], *each]
    ranked = list(dict.fromkeys(interleaved([[] if task.heading else best, interleaved(shares)])))
    leading = [*ranked[: thresholds.LEAST_SECTIONS], *(section for own in shares for section in own[:1])]
    ranked = by_source(ranked, leading, thresholds.OTHER_SOURCES)
    unseen = (p for document in index.documents for p in index.passages_of(document) if p not in seen)
    grown = with_the_rest(unbroken(ranked, index, size), index, size, thresholds.LEAST_SECTIONS)
    shown = list(dict.fromkeys([*best_fitting(grown, budget, seen), *(fit_whole(unseen, budget) or ())]))
    if task.earlier:  # a text cannot be rewritten without its quotes
        shown = list(dict.fromkeys([*cited, *shown]))
    return Selection(in_order(shown), ranked)


def finder_in(documents: Sequence[Document], finder: Finder) -> Finder:
    index = Index()
    for document in documents:
        index.add(document)
    return dataclasses.replace(finder, index=index)


def _found_again(quote: Passage, index: Index) -> Passage | None:
    """Its source may have changed since."""
    document = index.find(quote.document.location)
    start = document.text.find(quote.quote, quote.start) if document else -1
    return index.passage_at(document, start) if document and start >= 0 else None


def _sampled(task: Task, finder: Finder, budget: int) -> list[Passage]:
    """Of the documents, or the numbered part, that the message names. Else of all."""
    asked, index = terms(task.message), finder.index
    named = [d for d in index.documents if frozenset() < terms(PurePath(name_of(d)).stem) <= asked]
    sources = [index.passages_of(document) for document in named or index.documents]
    if part := part_in(task.message):
        sources = [passages_in(part, passages, main_sections(passages)) for passages in sources]
        if not any(sources):
            finder.warn(f"What was read has no {part}.")
    sources = list(filter(None, sources))
    return [passage for passages in sources for passage in sample(passages, budget // len(sources))]

"""The paragraphs that stand for a whole source, the weightiest first. No question's words can find them."""

import dataclasses
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.gather.collector import Collector
from research_engine.records import Document, Passage
from research_engine.retrieval.outline import place_of, states_something, words_in
from research_engine.retrieval.passages import wording
from research_engine.retrieval.words import names, terms
from research_engine.sources.searcher import Query

MOST_SOURCES = 4
OPENING_WORDS = 12
WEIGHED = 400  # the best paragraphs, among which the spread is then made
_ABSTRACT = re.compile(
    r"\W*(?:\d+\W+)?(?:abstract|(?:executive )?summary|overview|conclusions?|key findings)\b", re.I
)

Vector = dict[str, float]


async def sources_meant(question: str, collector: Collector) -> list[Document]:
    """Those that were named or read, or else a collection's first. A question may single one out."""
    index = collector.index
    for found in [] if index.documents else await collector.search_archives(Query("")):
        await collector.reader.read(found.leads, MOST_SOURCES)
        if found.documents > MOST_SOURCES:
            collector.reading.notes.append(f"Only {MOST_SOURCES} of {found.documents} documents were read.")
    collector.require_a_source()
    documents, asked, named = list(index.documents), terms(question), terms(" ".join(names(question)))
    own = [terms(f"{name_of(d)} {d.title}") & asked | terms(d.text[:1500]) & named for d in documents]
    alone = [
        d
        for d, mine in zip(documents, own, strict=True)
        if mine.difference(*(o for o in own if o is not mine))
    ]
    return alone if len(alone) == 1 else documents[:MOST_SOURCES]


def name_of(document: Document) -> str:
    """Two versions of a file have one title."""
    return re.split(r"[/\\]", document.location)[-1] if document.local else document.title


def weightiest(passages: Sequence[Passage], words: int) -> list[Passage]:
    """Each paragraph taken makes those like it, and those near it, worth less, so the whole is covered."""
    stating = [p for p in passages if states_something(p) and p.kind != "row"] or list(passages[:WEIGHED])
    if words_in(stating) <= words:
        return stating
    stating = [p for p in stating if not (p.quote[0].islower() or p.quote.endswith(":"))] or stating
    vectors, whole = _vectors(stating)
    worth = _worth(stating, vectors, whole)
    waiting = {p: worth[p] for p in sorted(worth, key=lambda p: -worth[p])[:WEIGHED]}
    chosen: list[Passage] = []
    reach = (stating[-1].end - stating[0].start) / (2 + words / thresholds.PASSAGE_WORDS)
    while waiting and words_in(chosen) < words:
        del waiting[best := max(waiting, key=waiting.__getitem__)]
        chosen.append(best)
        for other in waiting:
            near = max(0, 1 - abs(other.start - best.start) / reach) + (place_of(other) == place_of(best))
            waiting[other] *= (1 - _cosine(vectors[other], vectors[best])) * (1 - near / 5)
    return [dataclasses.replace(passage, score=worth[passage]) for passage in chosen]


def _vectors(paragraphs: Sequence[Passage]) -> tuple[dict[Passage, Vector], Vector]:
    """A source's subject is in the words that many of its paragraphs use, though not all."""
    own = {p: [t for t in terms(wording(p)) if t.isalpha() and len(t) > 2] for p in paragraphs}
    counts = Counter(term for words in own.values() for term in words)
    rarity = {term: math.log(1 + len(paragraphs) / count) for term, count in counts.items()}
    whole = _unit({term: count * rarity[term] for term, count in counts.items()})
    return {p: _unit({term: rarity[term] for term in words}) for p, words in own.items()}, whole


def _worth(
    paragraphs: Sequence[Passage], vectors: dict[Passage, Vector], whole: Vector
) -> dict[Passage, float]:
    """Authors give room to what has weight, and put it first: under a heading, and in a source."""
    worth, end = {}, paragraphs[-1].end
    central = {p: _cosine(vectors[p], whole) for p in paragraphs}
    top = max(central.values())
    sections = [list(section) for _, section in itertools.groupby(paragraphs, place_of)]
    longest = max(map(words_in, sections))
    for section in sections:
        room = (words_in(section) / longest) ** 0.3
        for depth, p in enumerate(section):
            worth[p] = central[p] * (1 + 0.6 / (1 + depth)) * (1.5 - 0.5 * p.start / end) * room
    whole_ones = [p for p in paragraphs if words_in([p]) >= OPENING_WORDS]
    abstracts = [p for p in whole_ones if any(map(_ABSTRACT.match, (*p.headings[-1:], p.quote)))]
    at_an_end = [p for p in abstracts if p.start < end / 8] or [
        p for p in abstracts if p.start > end * 3 / 4 and "onclusion" in str(p.headings)
    ]
    for opening in (at_an_end or [p for p in whole_ones if central[p] >= top / 2])[:1]:
        worth[opening] = 3 * top
    return worth


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector.values()) or 1
    return {term: weight / length for term, weight in vector.items()}


def _cosine(one: Vector, other: Vector) -> float:
    return sum(weight * other.get(term, 0) for term, weight in one.items())

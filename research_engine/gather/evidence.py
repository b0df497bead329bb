"""Choose a report's paragraphs. The ranker narrows, and the model judges each paragraph."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from research_engine import thresholds
from research_engine.brief import Brief
from research_engine.draft import Piece
from research_engine.gather.collector import Collector
from research_engine.gather.relevance import Ranked, is_relevant, rank
from research_engine.gather.sources import is_other_version, read_around
from research_engine.inference.encoders import Ranker
from research_engine.inference.odds import log_odds
from research_engine.records import Document, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import (
    Place,
    glimpse,
    grouped,
    in_order,
    overview,
    place_of,
    rest_of_a_list,
    words_in,
)
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.passages import sentences, with_context, wording
from research_engine.retrieval.words import terms
from research_engine.threads import in_thread
from research_engine.writer import Writer


@dataclass(frozen=True)
class Evidence:
    paragraphs: tuple[Passage, ...] = ()  # best first
    candidates: tuple[Passage, ...] = ()
    gaps: tuple[str, ...] = ()  # parts of the question that nothing read speaks to
    in_source_order: bool = False

    def beyond(self, pieces: Sequence[Piece]) -> Self:
        """Without the paragraphs of which these have used half."""
        cited = {quote for piece in pieces for quote in piece.cited}
        rest = (p for p in self.paragraphs if 2 * len(cited.intersection(sentences(p))) < len(sentences(p)))
        return replace(self, paragraphs=tuple(rest))

    def for_one_section(self, scale: float) -> tuple[Passage, ...]:
        chosen: list[Passage] = []
        for paragraph in self.paragraphs:
            if words_in(chosen) < thresholds.SECTION_EVIDENCE_WORDS * scale:
                chosen.append(paragraph)
        return tuple(in_order(chosen))


def evidence_words(brief: Brief, writer: Writer) -> int:
    if brief.wish.words:
        return max(thresholds.SECTION_EVIDENCE_WORDS, round(2.5 * brief.wish.words))
    return round(thresholds.EVIDENCE_WORDS[writer.request.depth] * writer.scale)


async def gather(brief: Brief, collector: Collector, writer: Writer, *, look: bool = True) -> Evidence:
    if brief.in_english:
        collector.ranker.translations[brief.question] = brief.in_english
    if look and collector.searchers:
        pages = round(thresholds.REPORT_PAGES[writer.request.depth] * writer.scale)
        await read_around(brief.question, brief.queries, collector, pages)
    collector.require_a_source()
    evidence = await choose(brief, collector, writer, evidence_words(brief, writer))
    collector.announce(brief.question, evidence.paragraphs, "paragraph")
    return evidence


async def choose(brief: Brief, collector: Collector, writer: Writer, words: int) -> Evidence:
    """About `words` of paragraphs from what was read."""
    await collector.find_by_meaning([brief.question])
    ranked = await in_thread(rank, brief, collector.index, collector.ranker, collector.embedder, writer.scale)
    if source := _source_to_follow(brief, ranked):
        paragraphs = await in_thread(overview, collector.index.passages_of(source), words)
        return Evidence(tuple(paragraphs), ranked.paragraphs, in_source_order=True)
    floor = _lead(ranked.paragraphs) - thresholds.PARAGRAPH_WINDOW
    wanted = set(ranked.by_part.values())
    waiting = [
        p
        for p in ranked.paragraphs
        if p.score + thresholds.PART_BONUS * (p in wanted) >= floor
        and not is_other_version(p.document.title, brief.question)
    ]
    judge = _Judge(brief.question, writer, collector.ranker, ranked.sources)
    waiting = await judge.reranked(waiting)
    sources = await _sources(waiting, wanted, words, judge)
    waiting = [p for p in waiting if p.document in sources]
    waiting = _of_one_guide(waiting, ranked.steps, words)
    chosen = await _fill(waiting, wanted, ranked.steps, words, judge, collector.index) or waiting[:1]
    return Evidence((*chosen, *rest_of_a_list(chosen, ranked.paragraphs)), ranked.paragraphs, ranked.gaps)


async def answering(
    part: str, brief: Brief, collector: Collector, writer: Writer, taken: Sequence[Passage]
) -> tuple[Passage, ...]:
    """Paragraphs for a part that a report has left open. They must fit both it and the question."""
    narrow = Brief(f"{part} {brief.question}", "explanation", (part,))
    ranked = await in_thread(
        rank, narrow, collector.index, collector.ranker, collector.embedder, writer.scale
    )
    fresh = [
        p
        for p in ranked.paragraphs
        if p not in taken and not is_other_version(p.document.title, brief.question)
    ][: thresholds.KEYWORD_CANDIDATES]
    fits = await in_thread(collector.ranker.rank, part, list(map(with_context, fresh)))
    best = sorted(zip(fresh, fits, strict=True), key=lambda pair: -pair[0].score - pair[1] / 2)
    judge, chosen = _Judge(part, writer, collector.ranker, ranked.sources), list[Passage]()
    for paragraph in [p for p, fit in best if fit >= thresholds.RELEVANCE_FLOOR][: thresholds.GAP_PARAGRAPHS]:
        room = words_in(chosen) < thresholds.SECTION_EVIDENCE_WORDS * writer.scale / 2
        if room and await judge.agrees(paragraph):
            chosen.append(paragraph)
    return tuple(in_order(chosen))


class _Judge:
    """Whether a source, and then a paragraph of it, is about the question."""

    def __init__(self, question: str, writer: Writer, ranker: Ranker, scores: dict[Document, float]) -> None:
        self._question, self._writer, self._ranker, self._scores = question, writer, ranker, scores
        self._sources: dict[Document, float | None] = {}  # the model's odds
        self._asked: set[Passage] = set()
        self._judged = 0

    async def reranked(self, paragraphs: Sequence[Passage]) -> list[Passage]:
        """The ranker prefers a page on the subject to one on the question, and the model does not."""
        best = [own[0] for own in grouped(paragraphs, lambda p: p.document).values()]
        odds = {p.document: await self._odds(p) for p in best[: thresholds.RERANKED_SOURCES]}
        capped = {source: min(own, thresholds.FIRM_YES) for source, own in odds.items() if own is not None}
        points = {source: thresholds.JUDGE_WEIGHT * log_odds(own) for source, own in capped.items()}
        least = min(points.values(), default=0)
        moved = (replace(p, score=p.score + points.get(p.document, least)) for p in paragraphs)
        return sorted(moved, key=lambda paragraph: -paragraph.score)

    async def keeps(self, best: Passage) -> bool:
        if (score := self._scores[best.document]) >= thresholds.SURE_SOURCE:
            return True
        odds = await self._odds(best)
        return score >= thresholds.UNJUDGED_FLOOR if odds is None else is_relevant(score, odds)

    async def _odds(self, best: Passage) -> float | None:
        source, room = best.document, len(self._sources) < thresholds.JUDGED_SOURCES * self._writer.scale
        if source not in self._sources and room and self._scores[source] >= thresholds.SOURCE_FLOOR:
            self._sources[source] = await self._ask(best)
        return self._sources.get(source)

    async def keeps_paragraph(self, paragraph: Passage, behind: float) -> bool:
        """A good page has side issues too. The further behind the best, the surer the model must be."""
        if paragraph in self._asked:  # it stood for its source, which was kept
            return True
        if self._judged >= thresholds.JUDGED_PARAGRAPHS * self._writer.scale:
            return False
        odds = await self._ask(paragraph)
        self._judged += odds is not None
        return odds is None or log_odds(odds) - behind >= thresholds.PARAGRAPH_FLOOR

    async def agrees(self, paragraph: Passage) -> bool:
        odds = await self._ask(paragraph)
        return odds is None or odds >= thresholds.GAP_ODDS

    async def _ask(self, paragraph: Passage) -> float | None:
        """The model sees the sentence nearest to the question, which is often not the first."""
        self._asked.add(paragraph)
        own = sentences(paragraph)
        scores = await in_thread(self._ranker.rank, self._question, list(map(wording, own)))
        text = glimpse(own[scores.index(max(scores))])
        return await self._writer.judge("select", "relevant", question=self._question, text=text)


async def _sources(
    paragraphs: Sequence[Passage], wanted: set[Passage], words: int, judge: _Judge
) -> set[Document]:
    """The best that are about the question. Once they offer enough, only their equals may join them, and
    those that best answer a part."""
    kept: set[Document] = set()
    offered = 0
    for source, own in grouped(paragraphs, lambda p: p.document).items():
        behind = paragraphs[0].score - own[0].score
        bonus = thresholds.PART_BONUS * (not wanted.isdisjoint(own))
        if offered >= words and behind - bonus > thresholds.SOURCE_WINDOW:
            continue
        if await judge.keeps(own[0]):
            kept.add(source)
            offered += words_in(own)
    return kept


def _of_one_guide(paragraphs: list[Passage], steps: set[Passage], words: int) -> list[Passage]:
    """Steps from several guides do not make one procedure. The best is followed alone, if it gives them."""
    guides = grouped(paragraphs, lambda p: p.document)

    def merit(guide: list[Passage]) -> float:
        return sum(p.score - paragraphs[-1].score for p in guide[: thresholds.GUIDE_PARAGRAPHS])

    best = max(guides.values(), key=merit, default=[])
    commands = steps.intersection(best[: thresholds.GUIDE_PARAGRAPHS])
    return best if len(commands) > 1 and 2 * words_in(best) >= words else paragraphs


async def _fill(
    paragraphs: Sequence[Passage],
    wanted: set[Passage],
    steps: set[Passage],
    words: int,
    judge: _Judge,
    index: Index,
) -> list[Passage]:
    """Breadth before depth: each paragraph taken from a place makes the next one from there worth less."""
    waiting, chosen = list(paragraphs), list[Passage]()
    spent: Counter[Place] = Counter()
    lead = _lead(paragraphs)

    def points(passage: Passage) -> float:
        return passage.score + thresholds.PART_BONUS * (passage in wanted)

    def worth(passage: Passage) -> float:
        return points(passage) - spent[place_of(passage)] / thresholds.WORDS_A_POINT

    while waiting and spent.total() < words:
        waiting.remove(passage := max(waiting, key=worth))
        new = not any(same_words(terms(passage.quote), terms(other.quote)) for other in chosen)
        goes_on = passage in steps and spent[place_of(passage)]  # alone, a step means little to the judge
        if new and (goes_on or await judge.keeps_paragraph(passage, lead - points(passage))):
            taken = [passage, *(p for p in _defined(passage, index) if p not in chosen)]
            chosen += taken
            spent[place_of(passage)] += words_in(taken)
    return chosen


def _lead(paragraphs: Sequence[Passage]) -> float:
    return min((p.score for p in paragraphs[: thresholds.LEADERS]), default=0)


def _defined(paragraph: Passage, index: Index) -> list[Passage]:
    """The short list of terms that it introduces. Their texts seldom repeat the question's words."""
    definitions = index.definitions_after(paragraph)
    short = 1 < len(definitions) <= thresholds.DEFINITIONS
    return [replace(definition, score=paragraph.score) for definition in definitions if short]


def _source_to_follow(brief: Brief, ranked: Ranked) -> Document | None:
    """A list of changes has no best paragraph. It follows its subject's source."""
    numbers = set(re.findall(r"\d+(?:\.\d+)*", brief.question))
    if brief.form != "changes" or not numbers:
        return None
    titled = (p.document for p in ranked.paragraphs if numbers <= terms(p.document.title))
    return next(titled, None)

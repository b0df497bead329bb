"""Search and read for a short answer, and choose the few sentences that the writer is shown."""

import dataclasses
import math
from dataclasses import dataclass

from research_engine import thresholds
from research_engine.brief import translations
from research_engine.gather.collector import Collector
from research_engine.intent import Ask, Kind
from research_engine.lookup.hop import follow_trail, second_hop
from research_engine.records import Passage
from research_engine.retrieval.language import detect
from research_engine.retrieval.pack import fill_pack
from research_engine.retrieval.passages import wording
from research_engine.retrieval.ranking import Ranking
from research_engine.retrieval.words import terms
from research_engine.threads import in_thread
from research_engine.writer import Writer


@dataclass(frozen=True)
class Mark:
    """The spotter's answer. No words means that the evidence holds none."""

    words: str
    sentence: Passage | None = None  # where they stand, if one source should hold the whole answer
    margin: float | None = None

    @property
    def sure(self) -> bool:
        return self.margin is not None and self.margin >= thresholds.SURE_ANSWER


@dataclass(frozen=True)
class Pack:
    question: str
    kind: Kind = "fact"
    candidates: tuple[Passage, ...] = ()  # best first
    sentences: tuple[Passage, ...] = ()  # none when nothing that was read is relevant
    trail: tuple[Passage, ...] = ()  # sentences that lead from source to source
    mark: Mark | None = None
    typed: str = ""


async def select(ask: Ask, collector: Collector, writer: Writer, *, look: bool = True) -> Pack:
    question = ask.question
    others = await translations(question, writer)
    if others and detect(question) != "en":
        collector.ranker.translations[question] = others[0]
    ranking = Ranking(question, collector.index, collector.ranker, writer.scale, also=[*others, ask.typed])
    trail: list[Passage] = []
    if look and collector.searchers:
        pages = round((thresholds.PAGES - thresholds.HOP_PAGES) * writer.scale)
        for query in (question, *others):
            leads = await collector.search(query, seen=())
            await collector.reader.read(leads, math.ceil(pages / (1 + len(others))))
        await second_hop(collector, ranking)
        trail = await follow_trail(collector, ranking, thresholds.TRAIL_STEPS[writer.request.depth])
    best = await in_thread(ranking.best_sentences)
    if not best or best[0].score < thresholds.FOUND_BY_KEYWORDS:
        await collector.find_by_meaning([question])
        best = await in_thread(ranking.best_sentences)
    candidates = _with_trail(best, trail)
    usable, sentences = _without_lookalike_rows(question, candidates), []
    if usable and usable[0].score >= thresholds.RELEVANCE_FLOOR:
        sentences = await in_thread(fill_pack, usable, collector.index, writer.budget)
    collector.announce(question, sentences, "sentence")
    return Pack(question, ask.kind, tuple(candidates), tuple(sentences), tuple(trail), typed=ask.typed)


def _with_trail(candidates: list[Passage], trail: list[Passage]) -> list[Passage]:
    """A later step shares few words with the question, so it takes its score from the first."""
    if len(trail) < 2:
        return candidates
    top = max(candidates[0].score, thresholds.CONFIDENT)
    lifted = [dataclasses.replace(step, score=top + (len(trail) - n) / 100) for n, step in enumerate(trail)]
    return list(dict.fromkeys([*lifted, *candidates]))


def _without_lookalike_rows(question: str, candidates: list[Passage]) -> list[Passage]:
    """A row that has only some of the question's words that another has is about something else."""
    asked = terms(question)
    rows = {s: terms(wording(s)) & asked for s in candidates if s.kind == "row"}
    lesser = {row for row in rows if any(row.document is r.document and rows[row] < rows[r] for r in rows)}
    return [sentence for sentence in candidates if sentence not in lesser]

"""Search and read for a short answer, and choose the few sentences that the writer is shown."""

import dataclasses
import itertools
import math
from dataclasses import dataclass

from research_engine import prompts, thresholds
from research_engine.brief import translations
from research_engine.gather.collector import Collector
from research_engine.inference.chat import Call
from research_engine.inference.chat_text import estimate_tokens
from research_engine.intent import Ask, Kind
from research_engine.lookup.hop import follow_trail, second_hop
from research_engine.lookup.kinds import of_the_kind_asked_first
from research_engine.records import Passage
from research_engine.retrieval.asked import as_a_source_has_it, with_plain_periods
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.pack import fill_pack, render_pack
from research_engine.retrieval.passages import sentences as sentences_in
from research_engine.retrieval.passages import wording
from research_engine.retrieval.ranking import Ranking
from research_engine.retrieval.words import terms
from research_engine.threads import in_thread
from research_engine.writer import Writer

GUESS_TOKENS = 28
LABEL_WORDS = 6
HEADED_ITEMS = 8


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
    searched: str = ""  # the question as the ranker had it
    loose: bool = False  # whether it is in other words than the source's, so that no score means much


async def select(ask: Ask, collector: Collector, writer: Writer, *, look: bool = True) -> Pack:
    question = await in_thread(_best_understood, ask, collector)
    plain = with_plain_periods(question)
    others = await translations(question, writer)
    if others and detect(question) != "en":
        collector.ranker.translations[question] = others[0]
    # A searcher's suggestions go by the query that it was given.
    searched = (
        question if collector.searchers or others else as_a_source_has_it(plain, collector.index.documents)
    )
    ranking = Ranking(
        searched, collector.index, collector.ranker, writer.scale, also=[*others, question, ask.typed]
    )
    trail: list[Passage] = []
    if look and collector.searchers:
        pages = round((thresholds.PAGES - thresholds.HOP_PAGES) * writer.scale)
        for query in (question, *others):
            leads = await collector.search(query, seen=())
            await collector.reader.read(leads, math.ceil(pages / (1 + len(others))))
        await second_hop(collector, ranking)
        trail = await follow_trail(collector, ranking, thresholds.TRAIL_STEPS[writer.request.depth])
    best, loose = await _by_words_and_meaning(ranking, collector, writer, plain if len(trail) < 2 else "")
    if writer.request.names_a_source and (loose or _top(best) < thresholds.OWN_WORDS):
        best = of_the_kind_asked_first(best, question, ask.typed)
    candidates = _with_trail(_with_what_it_heads(best, collector.index), trail)
    usable, sentences = _without_lookalike_rows(question, candidates), []
    if _top(usable) >= (thresholds.NAMED_FLOOR if loose else thresholds.RELEVANCE_FLOOR):
        fill = _whole_paragraphs if loose else fill_pack
        sentences = await in_thread(fill, usable, collector.index, writer.budget)
    collector.announce(question, sentences, "sentence")
    return Pack(plain, ask.kind, tuple(candidates), tuple(sentences), tuple(trail), None, searched, loose)


def _best_understood(ask: Ask, collector: Collector) -> str:
    """Typos blind the ranker. The model's free rewording is taken if a source at hand clearly answers it."""
    if not ask.reworded or collector.searchers:
        return ask.question
    if (
        typed := _top(Ranking(ask.question, collector.index, collector.ranker).best_sentences())
    ) >= thresholds.OWN_WORDS:
        return ask.question
    reworded = _top(Ranking(ask.reworded, collector.index, collector.ranker).best_sentences())
    vouched = reworded >= thresholds.CONFIDENT and reworded - typed >= thresholds.CLEARER
    return ask.reworded if vouched else ask.question


def _whole_paragraphs(best: list[Passage], index: Index, budget: int) -> list[Passage]:
    """The ranker scores a question in other words low, but still puts the right paragraph first."""
    shown: list[Passage] = []
    if len(index.documents) == 1 and len(index.documents[0].text) <= thresholds.READ_WHOLE_CHARS:
        whole = (s for passage in index.passages_of(index.documents[0]) for s in sentences_in(passage))
        return list(dict.fromkeys([*best, *(dataclasses.replace(s, score=best[-1].score) for s in whole)]))
    for sentence in (s for s in best if s.score >= best[0].score - thresholds.LOOSE_WINDOW):
        around = index.passage_around(sentence)
        more = [dataclasses.replace(s, score=sentence.score) for s in (sentence, *sentences_in(around))]
        if not shown or estimate_tokens(render_pack([*shown, *more])) <= budget:
            shown = list(dict.fromkeys([*shown, *more]))
    return shown


async def _by_words_and_meaning(
    ranking: Ranking, collector: Collector, writer: Writer, question: str
) -> tuple[list[Passage], bool]:
    """And whether a named source has other words than the question, which the model then guesses."""
    if _top(best := await in_thread(ranking.best_sentences)) >= thresholds.FOUND_BY_KEYWORDS:
        return best, False
    await collector.find_by_meaning([ranking.query])
    best = await in_thread(ranking.best_sentences)
    if not (question and writer.request.names_a_source) or _top(best) >= thresholds.OWN_WORDS:
        return best, False
    loose = _top(best) < thresholds.CONFIDENT
    call = Call(prompts.messages("sentence", question=question), GUESS_TOKENS, odds=True)
    prose = not best or any(sentence.kind != "row" for sentence in best)
    if prose and terms(guess := (await writer.ask("plan", call)).text.strip().partition("\n")[0]):
        ranking.also_as(guess := as_a_source_has_it(guess, collector.index.documents))
        await collector.find_by_meaning([guess])
    best = await in_thread(ranking.best_sentences)
    return best, loose or _top(best) < thresholds.CONFIDENT


def _top(best: list[Passage]) -> float:
    return best[0].score if best else -math.inf


def _with_what_it_heads(best: list[Passage], index: Index) -> list[Passage]:
    """A heading that was saved as a plain line matches a question well, and the answer stands below it."""
    if not best or best[0].kind not in ("prose", "item") or len(best[0].quote.split()) > LABEL_WORDS:
        return best
    label = best[0]
    if not label.quote[-1].isalnum():
        return best
    after = index.after(label, HEADED_ITEMS)
    items = list(itertools.takewhile(lambda p: p.kind == "item" and _indent(p) > _indent(label), after))
    headed = items or after[: label.kind == "prose"]
    below = (sentence for passage in headed for sentence in sentences_in(passage)[:2])
    return list(dict.fromkeys([*(dataclasses.replace(s, score=label.score) for s in below), *best]))


def _indent(passage: Passage) -> int:
    return passage.start - passage.document.text.rfind("\n", 0, passage.start)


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

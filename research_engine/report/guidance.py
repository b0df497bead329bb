"""A short answer on how to do something or which to choose. One sentence seldom holds that, and its words
are seldom the question's, so it is found by the paragraph, as a report's evidence is."""

import dataclasses
import difflib
import re
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.brief import Brief, form_of, guess_at
from research_engine.checking.findings import quotation
from research_engine.draft import Piece
from research_engine.gather.answers import odds_of_answering
from research_engine.gather.collector import Collector
from research_engine.gather.relevance import rank
from research_engine.gather.sources import read_around
from research_engine.intent import Ask
from research_engine.records import Passage
from research_engine.report.closing import ADVICE
from research_engine.report.verify import verify
from research_engine.report.write import write
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import place_of, states_something
from research_engine.retrieval.passages import context, sentences, with_context
from research_engine.retrieval.words import terms, tokens
from research_engine.services import Services
from research_engine.threads import in_thread

GUESS_TOKENS = 60
SEARCHED_SOURCES = 3
RANKED = 16
PASTED_WORDS = 5  # in a row, that a source has too
_QUOTED = re.compile(r'["“`](.[^\n"“”`]*)["”`]')
_IDENTIFIER = re.compile(r"\b[A-Za-z]+(?:[A-Z_]\w+)|(?<![\w-])--?[a-z][\w-]*")


async def guidance(ask: Ask, services: Services) -> Piece | None:
    """None, if nothing that was read is near enough, or if a look-up suits the question better."""
    collector, writer = services.collector, services.writer
    brief = Brief(ask.question, "steps" if ask.kind == "howto" else "choice")
    brief = dataclasses.replace(brief, guess=await guess_at(ask.question, writer, GUESS_TOKENS))
    if collector.searchers:
        await read_around(ask.question, brief.queries, collector, thresholds.PAGES)
    collector.require_a_source()
    await collector.find_by_meaning([ask.question])
    ranked = await in_thread(
        rank, brief, collector.index, collector.ranker, await collector.meaning(), writer.scale
    )
    pasted = await in_thread(_around_the_pasted, ask.typed or ask.question, collector.index)
    notes, code = (
        (pasted, []) if pasted else await in_thread(_chosen, ask, brief, ranked.paragraphs, collector)
    )
    collector.announce(ask.question, notes, "paragraph")
    if not notes:
        return None
    doubtful = ask.kind == "howto" and not (code or pasted)  # what a thing does is often read as how to do it
    if doubtful and await form_of(ask.typed or ask.question, writer, unread="steps") in (
        "fact",
        "explanation",
    ):
        return None
    section = await write(
        Piece(ask.question, layout="bullets", evidence=tuple(notes)), brief, writer, named=False
    )
    findings = (await verify(section, [], services)).findings
    if code and not any(finding.published for finding in findings):
        findings += (quotation(sentences(notes[-1])[-1]),)
    if not (published := [finding for finding in findings if finding.published]):
        return None
    if doubtful:
        odds = await odds_of_answering(ask.question, published, writer)
        if odds is not None and odds < thresholds.QUOTE_ANSWERS:
            return None
    findings += tuple(map(quotation, code))
    return dataclasses.replace(
        section, role="answer", layout="prose", findings=findings, candidates=ranked.paragraphs
    )


def _chosen(
    ask: Ask, brief: Brief, paragraphs: Sequence[Passage], collector: Collector
) -> tuple[list[Passage], list[Passage]]:
    """The paragraphs to write from, and the code that goes with them."""
    best = list(paragraphs[:RANKED])
    fits = dict(zip(best, collector.ranker.rank(ask.question, list(map(with_context, best))), strict=True))
    if max(fits.values(), default=thresholds.TOPIC_FLOOR) < thresholds.RELEVANCE_FLOOR:
        return [], []
    if ask.kind == "howto" and (example := _example(brief, paragraphs, collector)):
        return example
    near = [p for p in best if fits[p] >= thresholds.RELEVANCE_FLOOR]
    if ask.kind == "choice":
        options = terms(ask.question) - terms("use choose should better best pick")
        near.sort(
            key=lambda p: (
                -p.score
                - thresholds.ADVICE_BONUS * bool(ADVICE.search(p.quote) and options <= terms(p.quote))
            )
        )
    return near[:1] + [p for p in near[1:4] if place_of(p) == place_of(near[0])][:1], []


def _around_the_pasted(message: str, index: Index) -> list[Passage]:
    """Where a source shows an error message that was pasted, what it says next is the cause and the cure."""
    pasted = tokens(max(_QUOTED.findall(message), key=len, default=message))
    for passage in index.search(message, RANKED // 2):
        run = difflib.SequenceMatcher(
            None, pasted, tokens(passage.quote), autojunk=False
        ).find_longest_match()
        shown = passage.kind == "code" or '"' in passage.quote or "“" in passage.quote
        if (
            shown
            and run.size >= min(PASTED_WORDS, max(len(pasted), 3))
            and len(terms(" ".join(pasted[run.a :][: run.size]))) > 2
        ):
            own = [p for p in index.passages_of(passage.document) if p.headings == passage.headings]
            at = own.index(passage)
            return [p for p in own[at - (passage.kind == "code" and at > 0) : at + 3] if states_something(p)]
    return []


def _example(
    brief: Brief, paragraphs: Sequence[Passage], collector: Collector
) -> tuple[list[Passage], list[Passage]] | None:
    """Of the code in the best sources, the plainest that is about the question and has the names guessed."""
    index, asked = collector.index, terms(brief.question)
    guessed = set(_IDENTIFIER.findall(brief.guess))
    sources = list(dict.fromkeys(paragraph.document for paragraph in paragraphs))[:SEARCHED_SOURCES]
    examples = {
        p: code
        for d in sources
        for p in index.passages_of(d)
        if p.kind != "code" and (code := index.commands_after(p))
    }
    texts = {p: f"{context(p)}: {sentences(p)[-1].quote} {code[0].quote}" for p, code in examples.items()}
    named = {
        p: min(2, len(guessed.intersection(_IDENTIFIER.findall(code[0].quote))))
        for p, code in examples.items()
    }
    near = sorted(texts, key=lambda p: -len(terms(texts[p]) & asked) - 2 * named[p])[:RANKED]
    scores = dict(zip(near, collector.ranker.rank(brief.question, [texts[p] for p in near]), strict=True))

    def worth(paragraph: Passage) -> float:
        beside = min(len(terms(paragraph.quote) - asked), 12)
        return scores[paragraph] + thresholds.GUESSED_BONUS * named[paragraph] - beside / 3

    if (best := max(near, key=worth, default=None)) is None or worth(best) < thresholds.RELEVANCE_FLOOR:
        return None
    opening = next(
        (p for p in index.passages_of(best.document) if p.headings == best.headings and states_something(p)),
        best,
    )
    return [best if len(terms(best.quote) & asked) >= 2 else opening], examples[best]

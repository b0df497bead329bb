"""The flow of a turn that asks something: the stages of a quick run, once for each of its questions."""

import re
from collections.abc import Mapping, Sequence

from research_engine import thresholds
from research_engine.checking.exact import mismatch
from research_engine.pipeline import gather, require_a_source, write
from research_engine.records import Document, Passage
from research_engine.retrieval.outline import in_order, interleaved, leading_sentences
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import names, terms
from research_engine.sources.searcher import Archive, Query
from research_engine.stages.conclude import answers, conclude
from research_engine.stages.ingest import ingest, ingest_named
from research_engine.stages.run import Part, Run
from research_engine.stages.select import select
from research_engine.stages.verify import quotation
from research_engine.threads import in_thread

_WANTS_SEVERAL = re.compile(
    r"(?:(?:can|could) you )?(?:tell me (?:more )?about|explain|describe|summari[sz]e)\b", re.I
)
_WANTS_A_NUMBER = re.compile(r"\b(?:when|year|date|how (?:many|much|long|old|far|big))\b", re.I)
_ABOUT_THE_WHOLE = terms(
    "tell give explain describe summarize summarise summary overview main key points topic say cover "
    "document file files paper report text source sources briefly short please"
)
OVERVIEW_SOURCES = 3


def is_about_the_whole(question: str) -> bool:
    """As "Summarise this document" is. No search can find that."""
    return terms(question) <= _ABOUT_THE_WHOLE and bool(terms(question) or re.search(r"this about", question))


async def take_up(run: Run, saved: Sequence[Document], only: Document | None = None) -> None:
    """Start from an earlier run's sources, which keep their numbers."""
    run.gathered.numbered = list(saved)
    for document in [only] if only else saved:
        await in_thread(run.gathered.index.add, document)


async def answer(run: Run, questions: Mapping[str, str], *, private: bool) -> None:
    """Each standalone question comes with the words in which it was asked.

    A `private` question holds words of a local source, so it is not searched for on the web.
    """
    gathered = run.gathered
    await run.size_up()
    await ingest_named(run)
    for question, as_asked in questions.items():
        several = bool(_WANTS_SEVERAL.match(question))
        part = Part(question, role="answer", private=private)
        gathered.parts.append(part)
        if is_about_the_whole(question):
            await _overview(run, part)
        else:
            await gather(run, part)
            if several and part.pack:
                part.role, part.mark = "findings", None
        require_a_source(run)
        await write(run, [part])
        # In a conversation, a related fact would pass for an answer.
        if not _is_answered(run, part):
            part.findings, part.related_only = [f for f in part.findings if not f.published], True
            if part.role == "answer":
                await in_thread(_second_look, run, part, as_asked)
    await conclude(run)


def _is_answered(run: Run, part: Part) -> bool:
    if part.role != "answer" or any(finding.verdict != "quoted" for finding in part.published):
        return answers(part)
    quotes = [sentence for finding in part.published for sentence in finding.evidence]
    return answers(part) and _is_on_subject(run, part, quotes)


def _second_look(run: Run, part: Part, as_asked: str) -> None:
    """Look for a sentence to quote, before saying that the sources do not cover a question.

    A rewrite helps the search but may be too clumsy to answer, so the spotter tries the question as asked.
    A sentence that holds all the question's words is shown too, but only as a related fact.
    """
    best = [s for s in part.candidates[: thresholds.SPOTTED_PASSAGES] if s.score >= thresholds.CONFIDENT]
    spotter = run.models.spotter if as_asked != part.question else None
    for sentence in best:
        text = with_context(sentence)
        spotted = spotter and spotter.spot(as_asked, text).margin >= thresholds.SURE_ANSWER
        if (spotted and _is_on_subject(run, part, [sentence])) or _fits(part.question, text):
            part.findings.append(quotation(sentence))
            part.related_only, part.mark = not spotted, None
            return


def _fits(question: str, text: str) -> bool:
    """It has the question's words, and a new number or name, whichever is asked for."""
    new = re.findall(r"\d+", text) if _WANTS_A_NUMBER.search(question) else names(text)
    asked = terms(question)
    return asked <= terms(text) and not terms(" ".join(new)) <= asked and not mismatch(question, [text])


def _is_on_subject(run: Run, part: Part, quotes: Sequence[Passage]) -> bool:
    """A quotation has passed no check against the question, so the question's names must stand near it."""
    nearby = terms(
        " ".join(with_context(p) for quote in quotes for p in run.gathered.index.passages_near(quote))
    )
    return all(terms(max(name.split(), key=len)) <= nearby for name in names(part.question) if " " in name)


async def _overview(run: Run, part: Part) -> None:
    index = run.gathered.index
    for searcher in [] if index.documents else run.searchers:
        if isinstance(searcher, Archive):
            await ingest(run, (await searcher.search(Query(""))).leads, OVERVIEW_SOURCES)
    leads = [
        leading_sentences(index.passages_of(document)) for document in index.documents[:OVERVIEW_SOURCES]
    ]
    part.role = "findings"
    part.candidates = in_order(interleaved(leads))
    await select(run, part, None)

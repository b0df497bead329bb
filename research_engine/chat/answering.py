"""The flow of a turn that asks something: a quick run, once for each of its questions."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from research_engine import thresholds
from research_engine.brief import Brief
from research_engine.checking.exact import mismatch
from research_engine.checking.findings import quotation
from research_engine.conclude import conclude
from research_engine.draft import Draft, Piece
from research_engine.gather.collector import Collector
from research_engine.gather.evidence import gather
from research_engine.lookup import look_up
from research_engine.records import Document, Passage
from research_engine.report.verify import verify
from research_engine.report.write import write
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import overview
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import names, terms
from research_engine.services import Services
from research_engine.snapshots import announce
from research_engine.sources.searcher import Query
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


async def take_up(services: Services, saved: Sequence[Document], only: Document | None = None) -> None:
    """Start from an earlier run's sources, which keep their numbers."""
    services.collector.reading.numbered = list(saved)
    await services.collector.reader.take_up([only] if only else saved)


async def answer(draft: Draft, services: Services, questions: Mapping[str, str]) -> None:
    """Each standalone question comes with the words in which it was asked."""
    await services.collector.reader.read_named()
    for question, as_asked in questions.items():
        if is_about_the_whole(question) or _WANTS_SEVERAL.match(question):
            piece = await _explained(question, draft.pieces, services)
        else:
            piece = await look_up(question, services, draft.findings)
            # In a conversation, a related fact would pass for an answer.
            if not _is_answered(piece, services.collector.index):
                piece = await in_thread(_second_look, piece, as_asked, services)
        draft.pieces.append(piece)
        draft.gaps += [] if piece.published and piece.answers else [question]
        announce(services.events, piece)
    await conclude(draft, services)


async def _explained(question: str, earlier: Sequence[Piece], services: Services) -> Piece:
    """A report of one section."""
    brief, collector, writer = Brief(question, "explanation"), services.collector, services.writer
    if is_about_the_whole(question):
        paragraphs = await _overview(collector)
    else:
        paragraphs = (await gather(brief, collector, writer)).for_one_section(writer.scale)
    piece = Piece(question, evidence=paragraphs)
    return await verify(await write(piece, brief, writer), earlier, services) if paragraphs else piece


def _is_answered(piece: Piece, index: Index) -> bool:
    only_quotes = all(finding.verdict == "quoted" for finding in piece.published)
    return piece.answers and (not only_quotes or _is_on_subject(piece.question, piece.cited, index))


def _second_look(piece: Piece, as_asked: str, services: Services) -> Piece:
    """Look for a sentence to quote, before saying that the sources do not cover a question.

    A rewrite helps the search but may be too clumsy to answer, so the spotter tries the question as asked.
    A sentence that holds all the question's words is shown too, but only as a related fact.
    """
    failed = tuple(finding for finding in piece.findings if not finding.published)
    best = [s for s in piece.candidates[: thresholds.SPOTTED_PASSAGES] if s.score >= thresholds.CONFIDENT]
    spotter, index = services.spotter if as_asked != piece.question else None, services.collector.index
    for sentence in best:
        text = with_context(sentence)
        spotted = bool(spotter and spotter.spot(as_asked, text).margin >= thresholds.SURE_ANSWER)
        if (spotted and _is_on_subject(piece.question, [sentence], index)) or _fits(piece.question, text):
            return dataclasses.replace(piece, findings=(*failed, quotation(sentence)), answers=spotted)
    return dataclasses.replace(piece, findings=failed, answers=False)


def _fits(question: str, text: str) -> bool:
    """It has the question's words, and a new number or name, whichever is asked for."""
    new = re.findall(r"\d+", text) if _WANTS_A_NUMBER.search(question) else names(text)
    asked = terms(question)
    return asked <= terms(text) and not terms(" ".join(new)) <= asked and not mismatch(question, [text])


def _is_on_subject(question: str, quotes: Sequence[Passage], index: Index) -> bool:
    """A quotation has passed no check against the question, so the question's names must stand near it."""
    nearby = terms(" ".join(with_context(p) for quote in quotes for p in index.passages_near(quote)))
    return all(terms(max(name.split(), key=len)) <= nearby for name in names(question) if " " in name)


async def _overview(collector: Collector) -> tuple[Passage, ...]:
    index = collector.index
    for found in [] if index.documents else await collector.search_archives(Query("")):
        await collector.reader.read(found.leads, OVERVIEW_SOURCES)
    collector.require_a_source()
    documents = index.documents[:OVERVIEW_SOURCES]
    words = thresholds.OVERVIEW_WORDS // max(len(documents), 1)
    return tuple(p for document in documents for p in overview(index.passages_of(document), words))

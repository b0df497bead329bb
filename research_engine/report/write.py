"""Write a section from its own paragraphs. Plain prose comes back; citing is not the writer's job."""

import asyncio
import contextlib
import dataclasses
import itertools
import re
from collections.abc import AsyncIterator, Sequence

from research_engine import prompts, thresholds
from research_engine.brief import Brief
from research_engine.checking.prose import plain_line, report_claims
from research_engine.draft import Piece
from research_engine.errors import ContextOverflowError
from research_engine.events import Stage
from research_engine.inference.chat import Call
from research_engine.records import Passage
from research_engine.report.headings import heading_for, joined_headings
from research_engine.retrieval.outline import label_of, words_in
from research_engine.retrieval.passages import sentences, wording
from research_engine.retrieval.pointers import is_aside, points_ahead, points_elsewhere, without_references
from research_engine.sources.readers.text import one_line
from research_engine.writer import Writer

SENTENCES = ("one short sentence", "one or two short sentences", "two or three short sentences")
NOTE_WORDS = 35  # for each step in SENTENCES


async def write_all(sections: Sequence[Piece], brief: Brief, writer: Writer) -> AsyncIterator[Piece]:
    """As many at a time as the server has slots. The encoders never run while it writes."""
    slots = writer.model.endpoint.slots
    for first in range(0, len(sections), slots):
        batch = (write(section, brief, writer) for section in sections[first : first + slots])
        for written in await asyncio.gather(*batch, return_exceptions=True):
            if isinstance(written, BaseException):
                raise written  # only now, so that the other calls end and are kept
            yield written


async def write(
    section: Piece, brief: Brief, writer: Writer, feedback: str = "", *, named: bool = True
) -> Piece:
    """Unless it is to be `named`, the section keeps the heading that it has."""
    stage: Stage = "revise" if feedback else "synthesize"
    also = manner(brief, writer) + (f"\nA reviewer said of the last version: {feedback}" if feedback else "")
    purpose = "the notes below" if section.question == brief.question else section.question
    words, notes = words_in(section.evidence), len(section.evidence)
    count = SENTENCES[min(words // (NOTE_WORDS * notes), len(SENTENCES) - 1)]

    def call(shown: Sequence[Passage], name: str = "prose") -> Call:
        task = prompts.task("section", name, count=count)
        values = {"question": brief.question, "purpose": purpose, "task": task, "also": also}
        tokens = 24 if name == "heading" else 30 * notes + round(words * thresholds.WRITTEN_TOKENS)
        return Call(prompts.messages("section", evidence=as_notes(shown), **values), writer.room_for(tokens))

    reply = await writer.write(stage, section.question, section.evidence, call)
    written = report_claims(reply.text, section.evidence, finished=reply.finished)
    if not named:
        return dataclasses.replace(section, written=tuple(written))
    if brief.approved:
        return dataclasses.replace(section, heading=section.question, written=tuple(written))
    proposed = joined_headings(section)
    if not proposed or writer.in_language:
        with contextlib.suppress(ContextOverflowError):  # the notes are in the server's cache
            title = await writer.ask(stage, call(section.evidence, "heading"))
            proposed = plain_line(title.text if title.finished else re.sub("[:,].*|^[^:,]*$", "", title.text))
    listed = re.match(r"1\. ", proposed)  # it named each note, and the first does not stand for all
    heading = heading_for(section, "" if listed else proposed, brief.question)
    return dataclasses.replace(section, heading=heading, written=tuple(written))


def manner(brief: Brief, writer: Writer) -> str:
    return (f"\nThe reader is: {brief.wish.audience}." if brief.wish.audience else "") + writer.in_language


def as_notes(paragraphs: Sequence[Passage]) -> str:
    """Numbered, which holds a small writer to each in turn. A list's opening is said once."""
    blocks, numbers = [], itertools.count(1)
    for label, group in itertools.groupby(paragraphs, label_of):
        lines = [f"From {label}"] if label else []
        for paragraph in group:
            opening = paragraph.document.text[slice(*paragraph.lead_in)] if paragraph.lead_in else ""
            said = paragraph.kind == "item" and any(opening in line for line in lines)
            lines.append(f"Note {next(numbers)}: {one_line(paragraph.quote) if said else _note(paragraph)}")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _note(paragraph: Passage) -> str:
    """Without the sentences that only point at what the writer does not see."""
    first, *rest = sentences(paragraph)
    texts = [wording(first), *(one_line(s.quote) for s in rest if not points_ahead(s.quote))]
    stating = (text for text in texts if not (points_elsewhere(text) or is_aside(text)))
    return without_references(" ".join(stating) or texts[0])

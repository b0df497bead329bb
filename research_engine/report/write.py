"""Write a section from its own paragraphs. Plain prose comes back; citing is not the writer's job."""

import asyncio
import dataclasses
import itertools
import re
from collections.abc import AsyncIterator, Sequence

from research_engine import prompts, thresholds
from research_engine.brief import Brief
from research_engine.checking.prose import claims_in
from research_engine.draft import Piece
from research_engine.events import Stage
from research_engine.inference.chat import Call
from research_engine.records import Passage
from research_engine.report.headings import heading_for
from research_engine.retrieval.outline import label_of, words_in
from research_engine.retrieval.passages import wording
from research_engine.writer import Writer

SENTENCE_WORDS = 20
SENTENCE_TOKENS = 40
_HEADING = re.compile(r"\s*(?:[#*\s]*Heading:|#+|\*\*(?=[^\n]*\*\*\s*\n))([^\n]*)\n?", re.I)


async def write_all(sections: Sequence[Piece], brief: Brief, writer: Writer) -> AsyncIterator[Piece]:
    """As many at a time as the server has slots. The encoders never run while it writes."""
    slots = writer.model.endpoint.slots
    for first in range(0, len(sections), slots):
        batch = (write(section, brief, writer) for section in sections[first : first + slots])
        for written in await asyncio.gather(*batch, return_exceptions=True):
            if isinstance(
                written, BaseException
            ):  # raised only now, so that the other calls end and are kept
                raise written
            yield written


async def write(section: Piece, brief: Brief, writer: Writer, feedback: str = "") -> Piece:
    stage: Stage = "revise" if feedback else "synthesize"
    count = _sentences(section)
    also = manner(brief, writer) + (f"\nA reviewer said of the last version: {feedback}" if feedback else "")
    values = {
        "question": brief.question,
        "purpose": section.question,
        "task": prompts.task("section", _kind(section, brief), count=count),
        "also": also,
    }

    def call(shown: Sequence[Passage]) -> Call:
        messages = prompts.messages("section", evidence=as_text(shown), **values)
        return Call(messages, writer.room_for(SENTENCE_TOKENS * count + 20))

    reply = await writer.write(stage, section.question, section.evidence, call)
    headed = _HEADING.match(reply.text)
    body = reply.text[headed.end() :] if headed else reply.text
    heading = heading_for(section, headed[1] if headed else "", brief.question)
    written = claims_in(body, section.evidence, finished=reply.finished)
    return dataclasses.replace(section, heading=heading, written=tuple(written))


def manner(brief: Brief, writer: Writer) -> str:
    return (f"\nThe reader is: {brief.wish.audience}." if brief.wish.audience else "") + writer.in_language


def as_text(paragraphs: Sequence[Passage]) -> str:
    """Under the title and heading of each place, with a list's opening said once."""
    blocks = []
    for label, group in itertools.groupby(paragraphs, label_of):
        lines: list[str] = []
        for paragraph in group:
            opening = paragraph.document.text[slice(*paragraph.lead_in)] if paragraph.lead_in else ""
            said = paragraph.kind == "item" and any(opening in line for line in lines)
            lines.append(f"- {' '.join(paragraph.quote.split())}" if said else wording(paragraph))
        blocks.append(f"{label}: " + "\n".join(lines))
    return "\n\n".join(blocks)


def _kind(section: Piece, brief: Brief) -> str:
    if brief.form in ("steps", "changes"):
        return brief.form
    return "several" if len({paragraph.document for paragraph in section.evidence}) > 2 else "prose"


def _sentences(section: Piece) -> int:
    """In proportion to the evidence, since a small model that is asked for more invents it."""
    return max(2, round(words_in(section.evidence) * thresholds.WRITTEN_SHARE / SENTENCE_WORDS))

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
from research_engine.sources.readers.text import one_line
from research_engine.writer import Writer

SENTENCE_WORDS = 20
SENTENCE_TOKENS = 50
_TOPIC = re.compile(r"[#*\s]*\bTopic\W*:([^\n]*)")
_NOTE = re.compile(r" ?[(\[](?:see )?Notes? \d[^)\]]*[)\]]|\bNote \d+\W*: ?|^\W*Note:.*", re.M)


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
    kind = "steps" if section.layout == "steps" else "changes" if brief.form == "changes" else "prose"
    also = manner(brief, writer) + (f"\nA reviewer said of the last version: {feedback}" if feedback else "")
    values = {
        "question": brief.question,
        "purpose": section.question,
        "task": prompts.task("section", kind, count=count),
        "also": also,
    }

    def call(shown: Sequence[Passage]) -> Call:
        messages = prompts.messages("section", evidence=as_notes(shown), **values)
        return Call(messages, writer.room_for(SENTENCE_TOKENS * count + 20))

    reply = await writer.write(stage, section.question, section.evidence, call)
    topic = _TOPIC.search(reply.text)
    body = (reply.text[: topic.start()] or reply.text[topic.end() :]) if topic else reply.text
    written = claims_in(_NOTE.sub("", body), section.evidence, finished=reply.finished or bool(topic))
    heading = heading_for(section, topic[1] if topic else "", brief.question)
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
            lines.append(f"Note {next(numbers)}: {one_line(paragraph.quote) if said else wording(paragraph)}")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _sentences(section: Piece) -> int:
    """In proportion to the evidence, since a small model that is asked for more invents it."""
    share = round(words_in(section.evidence) * thresholds.WRITTEN_SHARE / SENTENCE_WORDS)
    return max(2, share, len(section.evidence))

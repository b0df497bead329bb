"""A comparison's table. The calls share their opening, so the server reads the evidence once."""

import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.brief import MOST_ITEMS, Brief
from research_engine.checking.prose import claims_in
from research_engine.draft import Piece
from research_engine.inference.chat import Call, Reply
from research_engine.records import Passage
from research_engine.report.headings import clean_heading
from research_engine.report.verify import verify
from research_engine.report.write import as_notes
from research_engine.retrieval.outline import interleaved, words_in
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import terms
from research_engine.services import Services
from research_engine.writer import Writer

MOST_CRITERIA = 3


def wants_a_table(brief: Brief) -> bool:
    asked = brief.form == "comparison" or (brief.form == "choice" and bool(brief.items))
    return brief.wish.layout == "table" or (asked and brief.wish.layout == "prose" and not brief.wish.points)


async def table(brief: Brief, paragraphs: Sequence[Passage], services: Services) -> list[Piece]:
    """A cell for each item and criterion. A criterion on which fewer than two items are known is left out."""
    writer = services.writer
    items = _known(brief.items, paragraphs)
    shown = _shared_out(items, paragraphs, round(thresholds.TABLE_EVIDENCE_WORDS * writer.scale))
    if len(items) < 2:
        items = _known(_listed(await _ask(brief, shown, writer, "items")), shown)[:MOST_ITEMS]
    if len(items) < 2:
        return []
    named = _listed(await _ask(brief, shown, writer, "criteria", items=", ".join(items)))
    criteria = [c for c in named if not any(terms(c) <= terms(item) for item in items)][:MOST_CRITERIA]
    cells: list[Piece] = []
    for criterion in filter(None, (clean_heading(name, brief.question) for name in criteria)):
        column: list[Piece] = []
        for item in items:
            reply = await _ask(brief, shown, writer, "cell", item=item, criterion=criterion.lower())
            about = [p for p in shown if terms(item) <= terms(with_context(p))]
            written = tuple(claims_in(reply.text, about, finished=reply.finished)[:1])
            cell = Piece(
                f"{item}: {criterion}", "cell", cell=(item, criterion), evidence=tuple(about), written=written
            )
            column.append(await verify(cell, [c for c in cells if c.cell and c.cell[0] == item], services))
        cells += column if sum(bool(cell.published) for cell in column) >= 2 else []
    return cells


async def _ask(brief: Brief, shown: Sequence[Passage], writer: Writer, name: str, **values: str) -> Reply:
    task = prompts.task("table", name, **values)

    def call(evidence: Sequence[Passage]) -> Call:
        text, also = as_notes(evidence), writer.in_language
        messages = prompts.messages("aspects", evidence=text, question=brief.question, task=task, also=also)
        return Call(messages, writer.room_for(60))

    return await writer.write("synthesize", ", ".join(values.values()) or "the table", shown, call)


def _listed(reply: Reply) -> list[str]:
    names = (re.sub(r"^[\s\d.)*-]+|[\s.*]+$", "", name) for name in re.split(r"[;,\n]", reply.text))
    return list(dict.fromkeys(name for name in names if 0 < len(name.split()) <= 4))


def _known(items: Sequence[str], paragraphs: Sequence[Passage]) -> list[str]:
    """Those that the evidence names."""
    texts = [terms(with_context(paragraph)) for paragraph in paragraphs]
    return [item for item in items if terms(item) and any(terms(item) <= text for text in texts)]


def _shared_out(items: Sequence[str], paragraphs: Sequence[Passage], words: int) -> list[Passage]:
    """The best paragraphs on each item in turn."""
    each = [[p for p in paragraphs if terms(item) <= terms(with_context(p))] for item in items]
    shown: list[Passage] = []
    for paragraph in dict.fromkeys([*interleaved(each), *paragraphs]):
        if words_in(shown) < words:
            shown.append(paragraph)
    return sorted(shown, key=lambda p: (p.document.location, p.start))

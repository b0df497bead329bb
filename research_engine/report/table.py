"""A comparison's table. Each row is written from its own item's paragraphs, lest items be confused."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.brief import MOST_ITEMS, Brief
from research_engine.checking.prose import report_claims
from research_engine.draft import Piece
from research_engine.gather.evidence import Evidence
from research_engine.inference.chat import Call
from research_engine.inference.encoders import Ranker
from research_engine.records import Passage
from research_engine.rendering.phrases import phrases
from research_engine.report.verify import verify
from research_engine.report.write import as_notes, manner
from research_engine.retrieval.outline import label_of, topics_of, words_in
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import terms
from research_engine.services import Services
from research_engine.threads import in_thread
from research_engine.writer import Writer

CRITERIA = 3
CELL_TOKENS = 45
RANKED = 16  # paragraphs on one item
_SIGNS = re.compile(r"[#$%*+<=>@^|~]+")


def wants_a_table(brief: Brief) -> bool:
    asked = brief.form in ("comparison", "choice")
    return brief.wish.layout == "table" or (asked and brief.wish.layout == "prose" and not brief.wish.points)


async def table(brief: Brief, evidence: Evidence, services: Services) -> list[Piece]:
    """Where one was asked for and cannot be made, the report says so."""
    cells = await _cells(brief, evidence, services)
    if not cells and brief.wish.layout == "table":
        services.collector.reading.notes.append(phrases(services.writer.language)["no_table"])
    return cells


async def _cells(brief: Brief, evidence: Evidence, services: Services) -> list[Piece]:
    """A cell for each item and criterion. A criterion on which fewer than two items are known is left out."""
    writer, items = services.writer, brief.items or _siblings(evidence.paragraphs)
    words = round(thresholds.ROW_EVIDENCE_WORDS * writer.scale)
    ranker = services.collector.ranker
    about = {item: await in_thread(_about, item, items, brief, evidence, words, ranker) for item in items}
    if sum(map(bool, about.values())) < 2:
        return []
    subject = " ".join([*items, *(label_of(p) for shown in about.values() for p in shown[:1])])
    criteria, cells = await _criteria(brief, subject, writer), []
    for item, paragraphs in about.items():
        row: list[Piece] = []
        written = await _row(item, criteria, paragraphs, brief, writer) if paragraphs else {}
        for criterion in criteria:
            cell = Piece(f"{item}: {criterion}", "cell", cell=(item, criterion), evidence=paragraphs)
            cell = dataclasses.replace(
                cell,
                written=tuple(s for s in written.get(criterion, ()) if _subject(s, items) in (None, item)),
            )
            row.append(await verify(cell, row, services))
        cells += row
    known = [cell.cell[1] for cell in cells if cell.cell and cell.published]
    return [cell for cell in cells if cell.cell and known.count(cell.cell[1]) >= 2]


def _subject(sentence: str, items: Sequence[str]) -> str | None:
    """The item that it names first. A true sentence in a rival's row would mislead."""
    places = {item: _mention(item).search(sentence) for item in items}
    return min(
        ((found.start(), -len(item), item) for item, found in places.items() if found), default=(0, 0, None)
    )[2]


def _siblings(paragraphs: Sequence[Passage]) -> tuple[str, ...]:
    """Where the question names no items, they are the headings that a source sets side by side."""
    families: dict[object, dict[str, None]] = defaultdict(dict)
    for paragraph in paragraphs:
        if len(topics := topics_of(paragraph)) > 1 and len(topics[-1].split()) <= 4:
            families[paragraph.document, paragraph.headings[:-1]][topics[-1]] = None
    return max((tuple(family) for family in families.values()), key=len, default=())[:MOST_ITEMS]


def _mention(item: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(item.removesuffix('s'))}s?(?!\w)", re.I)


def _names(text: str, item: str, items: Sequence[str]) -> bool:
    """Not as a piece of a rival's longer name. Signs count too: C++ and C# differ in nothing else."""
    for rival in items:
        if len(rival) > len(item) and _mention(item).search(rival):
            text = _mention(rival).sub("", text)
    return terms(item) <= terms(text) and all(sign in text for sign in _SIGNS.findall(item))


def _about(
    item: str, items: Sequence[str], brief: Brief, evidence: Evidence, words: int, ranker: Ranker
) -> tuple[Passage, ...]:
    """Its best paragraphs. Those under a heading that names it go first, and none is under a rival's."""

    def heads(name: str, paragraph: Passage) -> bool:
        return _names(label_of(paragraph), name, items)

    def is_about(paragraph: Passage) -> bool:
        rivals = any(heads(other, paragraph) and not _names(item, other, ()) for other in items)
        return (heads(item, paragraph) or not rivals) and _names(with_context(paragraph), item, items)

    sources = {paragraph.document for paragraph in evidence.paragraphs}
    pool = [p for p in evidence.candidates if p.document in sources or heads(item, p)]
    exact = [p for p in pool if topics_of(p)[-1:] == [item] and len(topics_of(p)) > 1]
    found = (exact or [p for p in pool if is_about(p)])[:RANKED]
    scores = ranker.rank(f"What is {item} good for? {brief.question}", list(map(with_context, found)))
    shown: list[Passage] = []
    for _, paragraph in sorted(
        zip(scores, found, strict=True), key=lambda pair: -pair[0] / 2 - pair[1].score
    ):
        if words_in(shown) < words:
            shown.append(paragraph)
    return tuple(sorted(shown, key=lambda p: (p.document.location, p.start)))


async def _criteria(brief: Brief, subject: str, writer: Writer) -> list[str]:
    """Those that the question names, then ours. Asked to think of its own, a small model names anything."""
    reply = await writer.ask("plan", Call(prompts.messages("aspects", question=brief.question), 20))
    named = (name.strip(" .*\n") for name in re.split("[;,\n]", reply.text))
    asked = [n.capitalize() for n in named if terms(n) and terms(n) <= terms(brief.question) - terms(subject)]
    return list(dict.fromkeys([*asked, *phrases(writer.language)["criteria"].split(" | ")]))[:CRITERIA]


async def _row(
    item: str, criteria: Sequence[str], paragraphs: Sequence[Passage], brief: Brief, writer: Writer
) -> dict[str, tuple[str, ...]]:
    def call(shown: Sequence[Passage]) -> Call:
        values = {
            "question": brief.question,
            "item": item,
            "count": len(criteria),
            "also": manner(brief, writer),
        }
        lines = "\n".join(f"{criterion}: ..." for criterion in criteria)
        messages = prompts.messages("row", evidence=as_notes(shown), lines=lines, **values)
        return Call(messages, writer.room_for(CELL_TOKENS * len(criteria)))

    reply = await writer.write("synthesize", item, paragraphs, call)
    parts = re.split(rf"(?im)^[\W\d]{{0,40}}({'|'.join(map(re.escape, criteria))})s?\W*?[:：]\**", reply.text)
    texts = {label.lower(): text for label, text in zip(parts[1::2], parts[2::2], strict=True)}
    return {
        criterion: tuple(
            re.sub(r"^It\b(?!'s)", lambda _: item, sentence)  # a cell is checked and read alone
            for sentence in report_claims(text, paragraphs, finished=reply.finished or text != parts[-1])[:1]
        )
        for criterion in criteria
        if (text := texts.get(criterion.lower())) and not re.match(r"\W*none\b", text, re.I)
    }

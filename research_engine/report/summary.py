"""A summary of whole sources, or of a numbered part of one. It follows the source, not a search."""

import dataclasses
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.brief import Brief
from research_engine.draft import Draft, Piece
from research_engine.gather.evidence import evidence_words
from research_engine.gather.whole import name_of, sources_meant, weightiest
from research_engine.records import Document, Layout, Passage, Plan
from research_engine.report.length import trimmed
from research_engine.report.verify import verify
from research_engine.report.write import write
from research_engine.retrieval.outline import grouped, main_sections, place_of, topics_of
from research_engine.retrieval.parts import part_in, passages_in
from research_engine.services import Services
from research_engine.snapshots import announce
from research_engine.tables.statement import calculate
from research_engine.threads import in_thread

NOTES_A_CALL = 3


async def summarise(draft: Draft, brief: Brief, services: Services) -> None:
    collector, writer = services.collector, services.writer
    sources = await sources_meant(brief.question, collector)
    words = max(evidence_words(brief, writer), thresholds.OVERVIEW_WORDS, 70 * brief.wish.points)
    first = len(draft.pieces)
    for source in sources:
        passages = await in_thread(_asked_for, brief.question, source, services)
        if table := await in_thread(_as_a_table, source, passages, services):
            draft.pieces.append(table)
            continue
        paragraphs = await in_thread(weightiest, passages, words // len(sources)) if passages else []
        collector.announce(brief.question, paragraphs, "paragraph")
        for section in _sections(brief, paragraphs, name_of(source) if sources[1:] else ""):
            written = await write(section, brief, writer, named=False)
            verified = await verify(written, draft.pieces, services)
            draft.pieces.append(dataclasses.replace(verified, relevance=1.0))
            announce(services.events, verified)
    own = trimmed([piece for piece in draft.pieces[first:] if piece.findings], brief.wish)
    opens = next((piece for piece in own if piece.published), None)
    if opens and brief.wish.layout == "prose" and not sources[1:]:
        own[own.index(opens)] = dataclasses.replace(opens, role="answer", heading=None, layout="prose")
    draft.pieces[first:] = own


def _asked_for(question: str, source: Document, services: Services) -> list[Passage]:
    passages = services.collector.index.passages_of(source)
    if not (part := part_in(question)):
        return passages
    if not (found := passages_in(part, passages, main_sections([p for p in passages if p.headings]))):
        services.writer.notes.append(f"{name_of(source)} has no {part}.")
    return found


def _as_a_table(source: Document, passages: Sequence[Passage], services: Services) -> Piece | None:
    """A source that is nothing but a table is summed up by its size."""
    grids = [grid for grid in services.collector.grids() if grid.document is source]
    grid = max(grids, key=lambda grid: len(grid.rows), default=None)
    if grid is None or len(grid.rows) < max(thresholds.LARGE_TABLE, 0.9 * len(passages)) or not passages:
        return None
    finding = calculate(grid, Plan("count"), services.writer.language)
    services.writer.notes.append(
        f"{name_of(source)} is a table. Ask about its columns: {', '.join(grid.columns)}."
    )
    return Piece(services.writer.request.question, findings=(finding,), relevance=1.0)


def _sections(brief: Brief, paragraphs: Sequence[Passage], name: str) -> list[Piece]:
    """The weightiest paragraph opens. A long summary has the source's headings, and a short one is a list."""
    layout: Layout = "bullets" if brief.wish.layout != "prose" or not name else "prose"
    if name or brief.wish.layout != "prose":
        groups = [list(paragraphs[at : at + NOTES_A_CALL]) for at in range(0, len(paragraphs), NOTES_A_CALL)]
        return [
            Piece(
                brief.question,
                heading=name or None if group is groups[0] else None,
                layout=layout,
                evidence=tuple(group),
            )
            for group in groups
        ]
    places = [paragraphs[:1], *grouped(paragraphs[1:], place_of).values()]
    return [
        Piece(
            brief.question,
            heading=next(reversed(topics_of(place[0])), None) if place[0].headings else None,
            evidence=tuple(sorted(place, key=lambda p: p.start)),
        )
        for place in places
        if place
    ]

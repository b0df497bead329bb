"""Number the sources and assemble the result. Code does this, never the model."""

import dataclasses
import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path

from research_engine.checking.checker import RULES
from research_engine.checking.grounding import audit
from research_engine.core.records import (
    FINISHED,
    TOLD,
    Citation,
    Claim,
    Disagreement,
    Document,
    Finding,
    Passage,
    Request,
    Result,
    Section,
    Source,
    Survey,
    Table,
)
from research_engine.engine.whereabouts import on_disk
from research_engine.flow.draft import Draft, Piece
from research_engine.rendering.markdown import render
from research_engine.rendering.phrases import caveats, phrases, spoken
from research_engine.retrieval.language import detect
from research_engine.retrieval.passages import context

ANSWER_WORDS = 60


def finalize(
    run_id: str, request: Request, draft: Draft, folder: Path, error: str | None
) -> tuple[Result, list[Document]]:
    """The result, and its sources. Those that have no number yet come in order of use."""
    language = request.language or detect(request.question)
    pieces = sorted(draft.pieces, key=lambda piece: piece.role != "answer")
    cited = [p for piece in pieces for f in piece.published for p in f.evidence]
    cited += [*itertools.chain(*draft.disagreements), *draft.closest]
    cited += (passage for finding in draft.findings for passage in finding.evidence)
    documents = dict.fromkeys(
        [*draft.reading.numbered, *(passage.document for passage in cited), *draft.reading.index.documents]
    )
    numbers = {document: number for number, document in enumerate(documents, 1)}
    claims: list[Claim] = []
    places: dict[Piece, list[int]] = {}
    for piece in pieces:
        places[piece] = [len(claims) + i for i, finding in enumerate(piece.findings) if finding.published]
        claims += [_claim(finding, numbers) for finding in piece.findings]
    notes = list(dict.fromkeys([*_readers_notes(request, draft), *draft.reading.notes]))
    if draft.words and 0 < (words := draft.published_words) < 0.8 * draft.words:
        notes.append(phrases(language)["short"].format(words=words, wanted=draft.words))
    result = Result(
        id=run_id,
        question=request.question,
        language=language,
        status=draft.status,
        answer="",
        report="",
        folder=str(folder),
        claims=claims,
        sections=[_section(p, places[p]) for p in pieces if places[p] and p.role != "cell"],
        table=next(filter(None, (_table(piece, places[piece]) for piece in pieces)), None),
        sources=[_source(document, number) for document, number in numbers.items()],
        unread=list(draft.reading.unread.values()),
        gaps=_gaps(request, draft),
        disagreements=[
            Disagreement([_citation(side, numbers[side.document]) for side in pair])
            for pair in draft.disagreements
        ],
        evaluation=draft.evaluation,
        audit=audit(draft.findings),
        usage=draft.usage,
        queries=draft.reading.queries,
        notes=notes,
        error=error,
        survey=_survey(draft),
        title=draft.title or request.question,
        checker=draft.checker,
        changes=draft.changes,
        rules=RULES,
        unconfirmed=draft.unconfirmed,
        search_error=draft.search_error,
        ruled_out=draft.reading.ruled_out,
        closest=[_citation(passage, numbers[passage.document]) for passage in draft.closest],
    )
    answer = _answer(result, [claims[position] for position in _opening(result)])
    return dataclasses.replace(result, answer=answer, report=render(result)), list(numbers)


def _readers_notes(request: Request, draft: Draft) -> list[str]:
    """What was left out of a page that a search found matters only if it is cited, or nothing is."""
    cited = {passage.document for finding in draft.published for passage in finding.evidence}
    titles: dict[str, list[str]] = {}
    for document in sorted(draft.reading.index.documents, key=lambda document: document not in cited):
        if document.local or document in cited or not (cited and request.web):
            for note in document.notes:
                titles.setdefault(note, []).append(document.title)
    return [f"{'; '.join(names)}: {note}." for note, names in titles.items()]


def _section(piece: Piece, claims: list[int]) -> Section:
    placed = list(zip(claims, piece.published, strict=True))
    code = [position for position, finding in placed if finding.is_code]
    runs_on = [position for position, finding in placed[1:] if finding.runs_on]
    table = _table(piece, claims)
    return Section(piece.role, piece.heading, piece.question, claims, piece.layout, code, runs_on, table)


def _opening(result: Result) -> list[int]:
    """The sentences before the first heading."""
    sections = [section for section in result.sections if section.role == "answer"] or result.sections[:1]
    claims = [position for section in sections for position in section.claims]
    return [position for position in claims if not any(position in s.code for s in sections)] or claims


def _answer(result: Result, claims: Sequence[Claim]) -> str:
    """What was not found is always named."""
    words, after = (text.split() for text in caveats(result))
    after, own = _cut(after, ANSWER_WORDS // 3), list[str]()
    room = ANSWER_WORDS - len(after) - len(words)
    texts = [spoken(claim).replace("`", "") for claim in claims]
    # Cells say nothing alone.
    if table := next((s.table for s in result.sections[:1] if s.role == "answer"), None):
        counts = {"rows": len(table.items), "cells": len(table.items) * len(table.criteria)}
        texts = [phrases(result.language)["filled"].format(**counts, found=len(result.sections[0].claims))]
    for text in texts:
        if own and len(own) + len(text.split()) > room:
            break
        own += text.split()
    return " ".join([*words, *_cut(own, room), *after])


def _cut(words: list[str], most: int) -> list[str]:
    return words if len(words) <= most else [*words[: most - 1], f"{words[most - 1]}…"]


def _gaps(request: Request, draft: Draft) -> list[str]:
    if draft.status not in FINISHED:
        return []
    return [*draft.missing, *draft.gaps] if draft.has_an_opening else [request.question]


def _table(piece: Piece, claims: list[int]) -> Table | None:
    rows: list[tuple[str, dict[str, int]]] = []
    for finding, position in zip(piece.published, claims, strict=True):
        if finding.cell:
            item, criterion = finding.cell
            if not rows or rows[-1][0] != item or criterion in rows[-1][1]:  # two rows may have one name
                rows.append((item, {}))
            rows[-1][1][criterion] = position
    if piece.rows:
        found = dict(rows)
        rows = [(item, found.get(item, {})) for item in piece.rows]
    criteria = list(piece.columns or dict.fromkeys(f.cell[1] for f in piece.findings if f.cell))
    cells = [list(map(row.get, criteria)) for _, row in rows]
    failed = {finding.cell for finding in piece.findings if not finding.published}
    unconfirmed = [
        [top, left]
        for top, (item, row) in enumerate(rows)
        for left, criterion in enumerate(criteria)
        if (item, criterion) in failed and criterion not in row
    ]
    return Table([item for item, _ in rows], criteria, cells, unconfirmed) if rows else None


def _source(document: Document, number: int) -> Source:
    digest = hashlib.sha256(document.text.encode()).hexdigest()
    stated = document.date, list(document.authors), document.year, document.doi, document.remembered
    location, file = document.location, on_disk(document.location) if document.local else None
    return Source(
        number, document.title, location, f"sources/{number}.txt", digest, *stated, document.venue, file
    )


def _survey(draft: Draft) -> Survey | None:
    """A document that only a section's own search found was relevant too, if it is cited."""
    if draft.reading.surveyed is None:
        return None
    held, relevant = draft.reading.surveyed
    cited = {
        p.document.location for f in draft.findings if f.published for p in f.evidence if p.document.local
    }
    return Survey(held, len(relevant | cited), len(cited))


def _claim(finding: Finding, numbers: dict[Document, int]) -> Claim:
    citations = [_citation(passage, numbers[passage.document]) for passage in finding.evidence]
    lead = " ".join(filter(None, [finding.lead, _origin(finding)]))
    verdict = finding.verdict, finding.score, finding.published
    return Claim(finding.text, *verdict, citations, finding.reason, lead, finding.calculation)


def _origin(finding: Finding) -> str:
    """What comes from the memory is shown as that."""
    sources = {passage.document for passage in finding.evidence}
    words = phrases(detect(finding.text))
    if any(source.location.startswith(TOLD) for source in sources):
        return words["told"]
    dates = [source.remembered for source in sources if source.remembered]
    return words["recalled"].format(date=max(dates)) if dates else ""


def _citation(passage: Passage, source: int) -> Citation:
    lead_in = passage.document.text[slice(*passage.lead_in)] if passage.lead_in else ""
    page, place = passage.document.page_at(passage.start), passage.document.place_at(passage.start)
    return Citation(source, passage.quote, passage.start, passage.end, page, context(passage), lead_in, place)

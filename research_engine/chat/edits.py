"""New versions of a report or an answer: shorter, or with more on one section. Each is verified again."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from research_engine import thresholds
from research_engine.brief import Brief
from research_engine.checking.findings import quotation
from research_engine.conclude import conclude
from research_engine.draft import Draft, Piece
from research_engine.gather.evidence import Evidence, gather
from research_engine.inference.encoders import Ranker
from research_engine.lookup.prose import Written, verified, write_answer
from research_engine.lookup.select import Pack
from research_engine.records import FAILED, Claim, Document, Finding, Passage, Result, Section
from research_engine.report.verify import verify
from research_engine.report.write import write
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import states_something, words_in
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.parts import Part
from research_engine.retrieval.passages import passages, sentences
from research_engine.retrieval.saved import cited_passage
from research_engine.services import Services
from research_engine.tables.statement import calculate
from research_engine.threads import in_thread

NEAR_QUOTES = 3


@dataclass(frozen=True)
class Edit:
    kind: Literal["shorter", "longer", "again"]
    part: Part | None = None


def numbered_sections(result: Result) -> list[Section]:
    return [section for section in result.sections if section.role in ("answer", "findings")]


async def rewrite(
    draft: Draft, services: Services, edit: Edit, earlier: Result, sections: Sequence[Section]
) -> None:
    """The run has the earlier one's sources. A section's question may hold their words, so it stays local."""
    collector = services.collector
    collector.confine()
    claims = [earlier.claims[i] for section in sections for i in section.claims if i not in section.code]
    claims = list({claim.text: claim for claim in claims if claim.verdict not in FAILED}.values())
    question, heading = (
        (sections[0].question, sections[0].heading) if len(sections) == 1 else (earlier.question, None)
    )
    kept = (
        await in_thread(_best_half, collector.ranker, question, claims) if edit.kind == "shorter" else claims
    )
    passages_of = functools.cache(lambda source: list(passages(source)))
    findings = tuple([await in_thread(_checked_again, claim, services, passages_of) for claim in kept])
    piece = Piece(question, heading=heading, written=tuple(claim.text for claim in kept), findings=findings)
    draft.pieces = [piece]
    if edit.kind == "longer":
        findings += await _more(piece, services)
    elif edit.kind == "shorter" and len(claims) == 1 and not claims[0].calculation:
        findings = await _in_fewer_words(piece, services)
    draft.pieces = [dataclasses.replace(piece, findings=findings, evidence=tuple(piece.cited))]
    await conclude(draft, services)


def _best_half(ranker: Ranker, question: str, claims: list[Claim]) -> list[Claim]:
    """The most relevant sentences that can stand alone, in their order, up to half the words."""
    scores = ranker.rank(question, [claim.text for claim in claims])
    room, kept = sum(len(claim.text.split()) for claim in claims) / 2, list[int]()
    for position in sorted(range(len(claims)), key=lambda i: (leans_back(claims[i].text), -scores[i])):
        room -= len(claims[position].text.split())
        if kept and room < 0:
            break
        kept.append(position)
    return [claims[position] for position in sorted(kept)]


def _checked_again(
    claim: Claim, services: Services, passages_of: Callable[[Document], list[Passage]]
) -> Finding:
    sources, checker = services.collector.reading.numbered, services.checker
    if stored := claim.calculation:
        source = sources[claim.citations[0].source - 1]
        for grid in services.collector.grids():
            if grid.document is source and grid.start == stored.table:
                return calculate(grid, stored.plan, services.writer.language)
    cited = [(sources[citation.source - 1], citation) for citation in claim.citations]
    evidence = [cited_passage(source, citation, passages_of(source)) for source, citation in cited]
    if claim.verdict == "quoted":
        return quotation(evidence[0])
    return checker.check(claim.text, evidence)


async def _more(piece: Piece, services: Services) -> tuple[Finding, ...]:
    """What stands around its quotes comes first, then what else the sources have on its question."""
    collector, brief = services.collector, Brief(piece.question, "explanation")
    await collector.reader.read_named()
    unused = await in_thread(_around, piece, collector.index)
    if words_in(unused) < thresholds.SECTION_EVIDENCE_WORDS / 3:
        unused += _unused((await gather(brief, collector, services.writer)).paragraphs, piece)
    shown = Evidence(tuple(dict.fromkeys(unused))).for_one_section(services.writer.scale / 2)
    if not shown:
        return ()
    written = await write(Piece(piece.question, evidence=shown), brief, services.writer, named=False)
    findings = (await verify(written, [piece], services)).findings
    return findings if any(f.published for f in findings) else (*findings, quotation(shown[0]))


def _around(piece: Piece, index: Index) -> list[Passage]:
    near = [
        paragraph
        for quote in piece.cited[:NEAR_QUOTES]
        if quote.document in index.documents
        for paragraph in index.passages_near(quote)
        if paragraph.headings == quote.headings and paragraph.end > quote.start
    ]
    return _unused(near, piece)


def _unused(paragraphs: Sequence[Passage], piece: Piece) -> list[Passage]:
    cited = set(piece.cited)
    return [s for p in paragraphs for s in sentences(p) if s not in cited and states_something(s)]


async def _in_fewer_words(piece: Piece, services: Services) -> tuple[Finding, ...]:
    pack = Pack(piece.question, sentences=tuple(piece.cited))
    written = (
        await write_answer(pack, services, "\nUse as few words as you can.") if piece.cited else Written()
    )
    shorter = [
        f
        for f in await verified(written.sentences[:1], pack, services)
        if f.published and f.verdict != "quoted"
    ]
    return tuple(shorter) if 0 < sum(len(f.text) for f in shorter) < len(piece.text) else piece.findings

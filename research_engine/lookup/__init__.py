"""A short answer, from a table or from prose. What is backed but does not answer is not published."""

import dataclasses
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.checking.findings import admitted, quotation, withheld
from research_engine.checking.prose import claims_in
from research_engine.checking.qualifiers import is_negated
from research_engine.draft import Piece
from research_engine.gather.answers import odds_of_answering
from research_engine.intent import Ask
from research_engine.lookup.judging import answers_it, correction, with_yes_or_no
from research_engine.lookup.lists import list_asked_for, whole_list
from research_engine.lookup.prose import MOST_SENTENCES, Written, reworded, verified, write_answer
from research_engine.lookup.select import Pack, select
from research_engine.lookup.spot import could_pass_for_an_answer, spot
from research_engine.lookup.tables import from_tables, likely_tables
from research_engine.records import FAILED, Finding, Passage
from research_engine.retrieval.outline import place_of
from research_engine.retrieval.words import overlap, terms
from research_engine.services import Services
from research_engine.tables.grid import Grid
from research_engine.threads import in_thread

CAPTION_CHARS = 120
NO_ANSWER = "it does not answer the question"


async def look_up(
    ask: Ask, services: Services, earlier: Sequence[Finding] = (), drafted: str | None = None
) -> list[Piece]:
    """The answer, and any list with it. An agent may have `drafted` it. Nothing `earlier` is repeated."""
    collector = services.collector
    pack = await select(
        ask, collector, services.writer, look=drafted is None or not collector.index.documents
    )
    collector.require_a_source()
    before, after = await _tables_around(ask, pack, services)
    if piece := await _from_tables(ask, before, pack, services):
        return [piece]
    pack = await spot(_without_rows_of(before, pack), services.spotter, collector.index, services.writer)
    piece = await _from_prose(pack, services, earlier, drafted)
    if piece.answers:
        return [piece, *await whole_list(piece, ask.kind, collector.index, services.writer)]
    if ask.kind == "list" and (listed := await list_asked_for(pack, collector.index, services.writer)):
        return listed
    return [await _from_tables(ask, after, pack, services) or await _unanswered(piece, pack, services)]


async def computed(ask: Ask, services: Services) -> Piece | None:
    """The answer from a table of a named source, if that is where the question points. No report adds up."""
    if ask.kind not in ("fact", "list", "yesno") or not services.writer.request.names_a_source:
        return None
    pack = await select(ask, services.collector, services.writer, look=False)
    before, _ = await _tables_around(ask, pack, services)
    return await _from_tables(ask, before, pack, services)


async def is_settled(ask: Ask, services: Services) -> bool:
    """Whether a few words of a source are all that was asked, which the wording often does not show."""
    collector, writer = services.collector, services.writer
    if writer.request.mode == "agent":  # which does its own searching
        return False
    named = set(collector.index.documents)
    pack = await select(ask, collector, writer)
    if (await _tables_around(ask, pack, services))[0] and ask.kind in ("fact", "list"):
        return True
    mark = (await spot(pack, services.spotter, collector.index, writer)).mark
    if mark and mark.sure:
        odds = await writer.judge("plan", "settles", question=ask.question, answer=mark.words)
        if (odds or 0) >= thresholds.SETTLED_ODDS:
            return True
    # Its trail would crowd a report's own sources. A copy that took a named page's place must stay.
    if named.issubset(collector.index.documents):
        await collector.reader.put_back([d for d in collector.index.documents if d not in named])
    return False


async def _tables_around(ask: Ask, pack: Pack, services: Services) -> tuple[list[Grid], list[Grid]]:
    """Those to try before the prose, and those to try if it fails."""
    if ask.kind in ("why", "howto"):
        return [], []
    tables = await in_thread(likely_tables, Ask(pack.searched, ask.kind), pack.candidates, services.collector)
    prose = max((s.score for s in pack.sentences if s.kind != "row"), default=thresholds.TABLE_FLOOR)
    ahead = [grid for score, grid in tables if score >= prose - thresholds.TABLE_LEAD]
    return ahead, [grid for _, grid in tables if grid not in ahead]


def _without_rows_of(grids: Sequence[Grid], pack: Pack) -> Pack:
    """Where code found no answer in a table of figures, the writer would only pass off one row as it."""
    rows = {row.passage.start for grid in grids if grid.measures for row in grid.rows}
    documents = {grid.document for grid in grids}
    prose = (s for s in pack.sentences if not (s.document in documents and s.start in rows))
    return dataclasses.replace(pack, sentences=tuple(prose))


async def _from_tables(ask: Ask, grids: Sequence[Grid], pack: Pack, services: Services) -> Piece | None:
    if not (outcome := await from_tables(Ask(pack.searched, ask.kind), grids, services)):
        return None
    (finding, complete), writer = outcome, services.writer
    if ask.kind == "yesno":
        if not (complete and (decided := await with_yes_or_no(pack, finding, None, services))):
            return None
        finding = decided
    elif not complete:
        caption = next(
            g.caption for g in grids if finding.calculation and g.start == finding.calculation.table
        )
        filtered = finding.calculation.plan.conditions if finding.calculation else ()
        about = "; ".join(c.value for c in filtered) + ":" if filtered else caption[-CAPTION_CHARS:]
        said = f"{about} {finding.text}".strip()
        odds = await odds_of_answering(pack.searched, [dataclasses.replace(finding, text=said)], writer)
        rivalled = any(s.kind == "prose" and s.score >= thresholds.CONFIDENT for s in pack.sentences)
        if (odds or 0) < thresholds.TABLE_ANSWERS["records" if filtered and not rivalled else "figures"]:
            return None
    findings = tuple(admitted([finding], [], services.events, allow_unverified=False))
    return Piece(
        ask.question, "answer", candidates=pack.candidates, evidence=finding.evidence, findings=findings
    )


async def _from_prose(
    pack: Pack, services: Services, earlier: Sequence[Finding], drafted: str | None
) -> Piece:
    piece = Piece(pack.question, "answer", candidates=pack.candidates, evidence=pack.sentences, answers=False)
    if not pack.sentences:
        return piece
    written = Written(tuple(claims_in(drafted or "", pack.sentences)[:MOST_SENTENCES]))
    findings = await verified(written.sentences, pack, services, earlier)
    if not any(f.published and f.verdict != "quoted" for f in findings):
        written = await write_answer(pack, services)
        findings = [f for f in findings if not f.published]
        findings += await verified(written.sentences, pack, services, earlier)
    findings += map(quotation, _quotes_instead(findings, pack, written))
    findings = await _judged(findings, written, pack, services)
    answers = any(f.published and f.verdict not in FAILED for f in findings)
    return dataclasses.replace(piece, written=written.sentences, findings=tuple(findings), answers=answers)


def _quotes_instead(findings: Sequence[Finding], pack: Pack, written: Written) -> list[Passage]:
    """Where no sentence of the writer's held, the source's own. What no few words answer may take two."""
    quotes = [f.evidence[0] for f in findings if f.published and f.verdict == "quoted"]
    if any(f.published and f.verdict != "quoted" for f in findings):
        return []
    if pack.mark and pack.mark.sentence and pack.mark.sure:
        return [] if quotes else [pack.mark.sentence]
    best = [s for s in pack.sentences if s.kind in ("prose", "item") and s.score >= thresholds.CONFIDENT]
    near = [s for s in best[:2] if s.score >= best[0].score - thresholds.SECOND_SENTENCE and s not in quotes]
    point = terms(" ".join(written.sentences)) - terms(pack.question)
    if point and pack.kind == "fact":
        near = [s for s in near if overlap(point, terms(s.quote)) >= thresholds.SAME_SUBJECT / 2]
    same = [s for s in near if place_of(s) == place_of((quotes or near)[0])]
    return same[: 2 - len(quotes)] if written.sentences and len(quotes) < 2 else []


async def _judged(findings: list[Finding], written: Written, pack: Pack, services: Services) -> list[Finding]:
    """With the yes or no put first, or with all withheld if they do not answer."""
    backed = [f for f in findings if f.published and f.verdict not in FAILED]
    if not backed:
        return findings
    first: Finding | None = backed[0]
    if pack.kind == "yesno":
        first = await with_yes_or_no(pack, backed[0], written.yes, services)
    elif not await answers_it(backed, findings[0], pack, services):
        first = None
    elif {f.verdict for f in backed} == {"quoted"} and services.checker.entails:
        first = await reworded(backed[0], pack, services) or first
    if first is None:
        return [withheld(f, NO_ANSWER) if f in backed else f for f in findings]
    return [first if f is backed[0] else f for f in findings if f is backed[0] or f.text != first.text]


async def _unanswered(piece: Piece, pack: Pack, services: Services) -> Piece:
    """With what corrects the question, or else a related fact that nobody took for the answer."""
    agreed = any(
        finding.verdict == "supported" and not is_negated(finding.text) for finding in piece.findings
    )
    if (
        pack.kind in ("fact", "why")
        and not agreed
        and (corrected := await correction(pack, piece.written, services))
    ):
        return dataclasses.replace(piece, findings=(*piece.findings, corrected), answers=True)
    taken = {quote for finding in piece.findings for quote in finding.evidence}
    for sentence in pack.sentences[:1]:
        related = sentence.score >= thresholds.CONFIDENT and sentence.kind in ("prose", "item")
        if (
            related
            and sentence not in taken
            and not await could_pass_for_an_answer(sentence, pack, services.spotter)
        ):
            return dataclasses.replace(piece, findings=(*piece.findings, quotation(sentence)))
    return piece

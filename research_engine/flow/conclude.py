"""Close a run: whether it answered the question, where its sources disagree, and what came closest."""

import dataclasses
from collections.abc import Sequence

from research_engine.checking.findings import quotation
from research_engine.core.records import Finding, Passage
from research_engine.core.threads import in_thread
from research_engine.flow import snapshots
from research_engine.flow.critique import Review, evaluation_of
from research_engine.flow.draft import Draft, Piece
from research_engine.flow.services import Services
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.outline import name_of
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.ranking import ranked

RIVALS = 30  # of the best passages, in which another view is looked for
CLOSEST = 3


async def conclude(draft: Draft, review: Review | None, services: Services) -> None:
    if not draft.published and services.collector.failure:  # "not found" would be untrue: nobody looked
        raise services.collector.failure
    if services.collector.failure and services.request.web:
        draft.search_error = str(services.collector.failure)
    best = dict.fromkeys(passage for attempt in draft.attempts for passage in attempt.ranked[:RIVALS])
    others = [sentence for passage in best for sentence in sentences(passage)]
    cited = list(dict.fromkeys(p for f in draft.published if not f.calculation for p in f.evidence))
    draft.disagreements = await in_thread(services.checker.disagreements, cited, others)
    pieces = (_with_lost_steps_named(piece, services) for piece in draft.pieces)
    draft.pieces = [_with_both_sides(piece, draft.disagreements, cited, services) for piece in pieces]
    if draft.published:
        draft.status = "partial" if draft.missing or draft.unconfirmed else "answered"
    if not draft.published or draft.unconfirmed:
        stating = [sentence for sentence in others if sentence.kind != "code" and sentence not in cited]
        draft.closest = (await in_thread(ranked, draft.title, stating, services.finder.ranker))[:CLOSEST]
    for piece in draft.pieces:
        snapshots.announce(services.events, piece)
    if review and services.request.depth != "quick":
        draft.evaluation = evaluation_of(draft, review)
        if (overall := draft.evaluation.overall) is not None:
            scores = vars(draft.evaluation.scores) | {"overall": overall}
            services.events.emit("critique", "evaluation", f"Scored {overall:.1f} of 10", **scores)


def _with_lost_steps_named(piece: Piece, services: Services) -> Piece:
    """Numbered anew, the rest would pass for the whole procedure."""
    findings = list(piece.findings)
    steps = [n for n, finding in enumerate(findings) if not (finding.runs_on or finding.is_code)]
    kept = [n for n in steps if findings[n].published and piece.layout == "steps"]
    for lost in (n for n in steps if kept and n not in kept):
        beside = next((n for n in kept if n > lost), kept[-1])
        lead = phrases(services.writer.language)["step_missing"]
        findings[beside] = dataclasses.replace(findings[beside], lead=lead)
    return dataclasses.replace(piece, findings=tuple(findings))


def _with_both_sides(
    piece: Piece, pairs: Sequence[tuple[Passage, Passage]], cited: Sequence[Passage], services: Services
) -> Piece:
    """The other source's words follow the sentence, so that they are wherever the answer is shown."""
    findings: list[Finding] = []
    for finding in piece.findings:
        findings.append(finding)
        for own, other in pairs if finding.published and not finding.cell else ():
            if own in finding.evidence and other not in cited:
                names = {"one": name_of(own.document), "other": name_of(other.document)}
                lead = phrases(services.writer.language)["other_side"].format(**names)
                findings.append(dataclasses.replace(quotation(other), lead=lead, runs_on=True))
    return dataclasses.replace(piece, findings=tuple(findings))

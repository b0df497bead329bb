"""The opening answer and the conclusion: written last, from verified findings, and verified like them."""

import dataclasses
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.brief import Brief
from research_engine.checking.prose import claims_in
from research_engine.draft import Piece
from research_engine.inference.chat import Call
from research_engine.records import FAILED, Finding, Role
from research_engine.report.verify import verify
from research_engine.report.write import manner
from research_engine.retrieval.outline import interleaved
from research_engine.retrieval.pack import leans_back
from research_engine.services import Services
from research_engine.threads import in_thread

SENTENCES: dict[Role, tuple[int, int]] = {"summary": (2, 3), "conclusion": (1, 2)}  # least and most


async def frame(brief: Brief, body: Sequence[Piece], services: Services) -> list[Piece]:
    """The opening, the body and the conclusion. One section is its own answer."""
    body = list(body)
    if sum(bool(piece.published) for piece in body) < 2 or brief.wish.layout != "prose":
        return body
    form = "explanation" if brief.form == "fact" else brief.form
    opening = await _written("summary", prompts.task("opening", form), brief, body, [], services)
    opening, body = await in_thread(_filled_up, opening, body, services)
    if sum(piece.role == "findings" and bool(piece.published) for piece in body) < 2:
        return [opening, *body]
    task = prompts.task("opening", "conclusion", opening=opening.text)
    conclusion = await _written("conclusion", task, brief, body, [opening], services)
    conclusion, body = await in_thread(_filled_up, conclusion, body, services)
    return [opening, *body, conclusion]


async def _written(
    role: Role, task: str, brief: Brief, body: Sequence[Piece], earlier: Sequence[Piece], services: Services
) -> Piece:
    writer, most = services.writer, SENTENCES[role][1]
    findings = _digest(body, round(thresholds.DIGEST_WORDS * writer.scale**2))

    def call(shown: Sequence[Finding]) -> Call:
        text, also = "\n".join(finding.text for finding in shown), manner(brief, writer)
        messages = prompts.messages("opening", findings=text, question=brief.question, task=task, also=also)
        return Call(messages, writer.room_for(45 * most))

    reply = await writer.write("synthesize", f"the {role}", findings, call)
    cited = tuple(dict.fromkeys(quote for piece in body for f in piece.prose for quote in f.evidence))
    written = claims_in(reply.text, cited, finished=reply.finished)[:most]
    return await verify(
        Piece(brief.question, role, evidence=cited, written=tuple(written)), earlier, services
    )


def _digest(body: Sequence[Piece], words: int) -> list[Finding]:
    """The findings in their order. Where they are too long, every section keeps its first ones."""
    kept = []
    for finding in interleaved(piece.prose for piece in body):
        if words > 0 and finding.verdict not in FAILED:
            kept.append(finding)
            words -= len(finding.text.split())
    return [finding for piece in body for finding in piece.prose if finding in kept]


def _filled_up(piece: Piece, body: list[Piece], services: Services) -> tuple[Piece, list[Piece]]:
    """Where the writer's sentences did not hold, the findings that answer best move up."""
    while len(piece.published) < SENTENCES[piece.role][0]:
        free = [(s, f) for s in body for f in _movable(s) if set(f.evidence).isdisjoint(piece.cited)]
        if not free:
            break
        scores = services.collector.ranker.rank(piece.question, [finding.text for _, finding in free])
        section, best = free[scores.index(max(scores))]
        rest = dataclasses.replace(section, findings=tuple(f for f in section.findings if f is not best))
        body = [rest if other is section else other for other in body]
        piece = dataclasses.replace(piece, findings=(*piece.findings, best))
    return piece, body


def _movable(section: Piece) -> list[Finding]:
    """Those that lean on no neighbour, and that no neighbour leans on."""
    findings = section.published
    if section.role != "findings" or section.layout == "steps" or len(section.prose) < 3:
        return []
    leaning = [finding.is_code or leans_back(finding.text) for finding in findings] + [False]
    return [f for n, f in enumerate(findings) if not (leaning[n] or leaning[n + 1] or f.verdict in FAILED)]

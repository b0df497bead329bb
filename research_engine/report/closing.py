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
from research_engine.retrieval.pack import leans_back, same_words
from research_engine.retrieval.words import terms
from research_engine.services import Services
from research_engine.threads import in_thread

SENTENCES: dict[Role, tuple[int, int]] = {"summary": (2, 3), "conclusion": (1, 1)}  # least and most
_COUNTS = {1: "one sentence", 3: "two or three sentences"}


async def frame(brief: Brief, body: Sequence[Piece], services: Services) -> list[Piece]:
    """The opening, the body and the conclusion. One section is its own answer."""
    body = list(body)
    if sum(bool(piece.published) for piece in body) < 2 or brief.wish.layout != "prose":
        return body
    words = round(thresholds.DIGEST_WORDS * services.writer.scale**2)
    findings = await in_thread(_digest, brief.question, body, words, services)
    task = prompts.task("opening", "explanation" if brief.form == "fact" else brief.form)
    opening = await _written(Piece(brief.question, "summary"), task, findings, [], brief, services)
    opening, body = await in_thread(_filled_up, opening, body, services)
    if sum(piece.role == "findings" and bool(piece.published) for piece in body) < 2:
        return [opening, *body]
    ending = Piece(f"{brief.question} {prompts.task('opening', 'caution')}", "conclusion")
    rest = [
        _without(piece, [f for f in piece.prose if set(f.evidence) & set(opening.cited)]) for piece in body
    ]
    findings = await in_thread(_digest, ending.question, rest, words // 2, services)
    ending = await _written(
        ending, prompts.task("opening", "conclusion"), findings, [opening], brief, services
    )
    ending, body = await in_thread(_filled_up, ending, body, services)
    return [opening, *body, ending]


async def _written(
    piece: Piece,
    task: str,
    findings: Sequence[Finding],
    earlier: Sequence[Piece],
    brief: Brief,
    services: Services,
) -> Piece:
    if not findings:
        return piece
    writer, most = services.writer, SENTENCES[piece.role][1]
    values = {"question": brief.question, "task": task, "count": _COUNTS[most], "also": manner(brief, writer)}

    def call(shown: Sequence[Finding]) -> Call:
        text = "\n".join(f"- {finding.text}" for finding in shown)
        return Call(prompts.messages("opening", findings=text, **values), writer.room_for(40 * most + 20))

    reply = await writer.write("synthesize", f"the {piece.role}", findings, call)
    cited = tuple(dict.fromkeys(quote for finding in findings for quote in finding.evidence))
    written = tuple(claims_in(reply.text, cited, finished=reply.finished)[:most])
    return await verify(dataclasses.replace(piece, evidence=cited, written=written), earlier, services)


def _digest(question: str, body: Sequence[Piece], words: int, services: Services) -> list[Finding]:
    """The findings of each section that answer best. Shown more, a small writer mixes them up."""
    findings = [f for piece in body for f in piece.prose if f.verdict not in FAILED]
    ranked = services.collector.ranker.rank(question, [finding.text for finding in findings])
    scores = dict(zip(findings, ranked, strict=True))
    kept = []
    for finding in interleaved(
        sorted((f for f in p.prose if f in scores), key=lambda f: -scores[f]) for p in body
    ):
        if words > 0:
            kept.append(finding)
            words -= len(finding.text.split())
    return [finding for finding in findings if finding in kept]


def _filled_up(piece: Piece, body: list[Piece], services: Services) -> tuple[Piece, list[Piece]]:
    """Where the writer's sentences did not hold, the findings that answer best move up. None stays behind."""
    while len(piece.published) < SENTENCES[piece.role][0]:
        free = [f for section in body for f in _movable(section) if set(f.evidence).isdisjoint(piece.cited)]
        if not free and not piece.published and piece.role == "summary":  # a repeat is better than no answer
            free = [section.prose[0] for section in body if section.prose]
        if not free:
            break
        scores = services.collector.ranker.rank(piece.question, [finding.text for finding in free])
        piece = dataclasses.replace(piece, findings=(*piece.findings, free[scores.index(max(scores))]))
    said = [terms(finding.text) for finding in piece.published]

    def said_above(section: Piece) -> list[Finding]:
        return [f for f in _movable(section) if any(same_words(terms(f.text), words) for words in said)]

    return piece, [_without(section, said_above(section)) for section in body]


def _without(section: Piece, gone: Sequence[Finding]) -> Piece:
    return dataclasses.replace(section, findings=tuple(f for f in section.findings if f not in gone))


def _movable(section: Piece) -> list[Finding]:
    """Those that lean on no neighbour, and that no neighbour leans on."""
    findings = section.published
    if section.role != "findings" or section.layout == "steps" or len(section.prose) < 3:
        return []
    leaning = [finding.is_code or leans_back(finding.text) for finding in findings] + [False]
    return [f for n, f in enumerate(findings) if not (leaning[n] or leaning[n + 1] or f.verdict in FAILED)]

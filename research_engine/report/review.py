"""The critic asks narrow questions and reads the odds: a small model's marks out of ten carry little."""

import dataclasses
import math
import statistics
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.checking.audit import grounding_score
from research_engine.checking.findings import withheld
from research_engine.draft import Piece
from research_engine.gather.relevance import is_relevant
from research_engine.records import FAILED, Evaluation, Scores
from research_engine.services import Services
from research_engine.threads import in_thread

SHOWN_WORDS = 45
STRAYS = "its section is not about the question"


async def on_topic(section: Piece, question: str, services: Services) -> Piece:
    """The section with the critic's odds that it serves the question, and unpublished if it strays."""
    if not section.prose:
        return section
    text = f"{section.heading or ''}: {' '.join(section.text.split()[:SHOWN_WORDS])}".lstrip(": ")
    odds = await services.writer.judge("critique", "relevant", question=question, text=text)
    texts = [text, *(f"{section.heading}: {finding.text}" for finding in section.prose)]
    best = max(await in_thread(services.collector.ranker.rank, question, texts))
    serves = best >= thresholds.TOPIC_FLOOR if odds is None else is_relevant(best, odds)
    strays = not serves and section.role == "findings"
    if strays:
        services.events.emit(
            "critique", "removed", f"Removed, as off the question: {section.heading or text}"
        )
    findings = tuple(withheld(finding, STRAYS) if strays else finding for finding in section.findings)
    relevance = float(best >= thresholds.RELEVANCE_FLOOR) if odds is None else max(odds, serves * 0.5)
    return dataclasses.replace(section, findings=findings, relevance=relevance)


async def open_parts(parts: Sequence[str], pieces: Sequence[Piece], services: Services) -> list[str]:
    """Those that no published sentence answers, the least answered first. The ranker misses an answer in
    other words, so where it is in doubt the model reads its best sentence."""
    texts = [f"{p.heading or p.question}: {finding.text}" for p in pieces for finding in p.prose]
    writer, left = services.writer, {}
    for part in parts:
        scores = await in_thread(services.collector.ranker.rank, part, texts)
        score, text = max(zip(scores, texts, strict=True), default=(-math.inf, ""))
        answered = score >= thresholds.PART_ANSWERED
        if not answered and score >= thresholds.TOPIC_FLOOR and writer.affords(thresholds.CLOSING_TOKENS):
            odds = await writer.judge("critique", "settles", question=part, answer=text)
            answered = (odds or 0) >= thresholds.FIRM_YES
        if not answered:
            left[part] = score
    return sorted(left, key=left.__getitem__)


def evaluate(pieces: Sequence[Piece], gaps: Sequence[str]) -> Evaluation:
    """The released scores, each a share turned into a mark from 1 to 10."""
    sections = [piece for piece in pieces if piece.relevance is not None and piece.prose]
    grounding = grounding_score([finding for piece in pieces for finding in piece.findings])
    if grounding is None or not sections:
        return Evaluation(
            None, None, [], [], list(gaps), "Nothing was published, so there was nothing to critique."
        )
    prose = [finding for piece in pieces for finding in piece.prose]
    plain = [f.verdict != "quoted" and len(f.text.split()) <= thresholds.LONG_SENTENCE for f in prose]
    scores = Scores(
        relevance=_mark(statistics.fmean(section.relevance or 0 for section in sections)),
        completeness=_mark(sum(section.answers for section in sections) / (len(sections) + len(gaps))),
        clarity=_mark(statistics.fmean(plain)),
        evidence_usage=grounding,
    )
    weak = [piece.heading or piece.question for piece in weakest(pieces)]
    issues = [f"The sources back under half of what was drafted for “{name}”." for name in weak]
    fixes = [f"Write “{name}” again, closer to its evidence." for name in weak]
    issues += (f"Left open: {gap}" for gap in gaps)
    fixes += (f"Search further for: {gap}" for gap in gaps)
    return Evaluation(scores, round(statistics.fmean(vars(scores).values()), 2), issues, fixes, list(gaps))


def weakest(pieces: Sequence[Piece]) -> list[Piece]:
    """Sections in which fewer sentences held as they were written than failed, the worst first."""

    def balance(piece: Piece) -> int:
        held = sum(finding.text in piece.written for finding in piece.prose)
        return held - sum(f.verdict in FAILED and f.text in piece.written for f in piece.findings)

    sections = (p for p in pieces if p.role == "findings" and all(f.reason != STRAYS for f in p.findings))
    return sorted((piece for piece in sections if balance(piece) < 0), key=balance)


def _mark(share: float) -> int:
    return round(1 + 9 * share)

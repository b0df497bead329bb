"""Check each drafted sentence, and repair one that fails so that the reader still gets the fact."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine.checking.checker import Checker
from research_engine.checking.clauses import clauses
from research_engine.records import FAILED, Finding, Passage
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.passages import with_context, wording
from research_engine.retrieval.words import overlap, terms
from research_engine.stages.draft import declines
from research_engine.stages.run import Run
from research_engine.threads import in_thread

_WANTS_A_FACT = re.compile(r"^(?!(?:is|are|was|were|do|does|did|can|has|have)\b).*\b(?:wh\w+|how)\b", re.I)


async def verify(run: Run, question: str, draft: Sequence[str], pack: Sequence[Passage]) -> list[Finding]:
    """A finding for every sentence, published or not, each followed by its repair."""
    findings: list[Finding] = []
    for sentence in draft:
        if declines(sentence) and not any(declines(passage.quote) for passage in pack):
            continue
        for finding in await in_thread(_check_and_repair, run.models.checker, question, sentence, pack):
            if finding.verdict in FAILED and run.settings.allow_unverified:
                finding = dataclasses.replace(finding, published=True)
            if not (finding.published and repeats(finding, findings)):
                findings.append(finding)
                message = f"{finding.verdict}: {finding.text}"
                run.events.emit("verify", "verdict", message, verdict=finding.verdict, reason=finding.reason)
    return findings


def quotation(passage: Passage) -> Finding:
    text = wording(passage) if passage.kind == "row" else " ".join(passage.quote.split())
    return Finding(text, "quoted", 1.0, (passage,))


def repeats(finding: Finding, earlier: Sequence[Finding]) -> bool:
    """Whether it says what a published finding says, or quotes the words that one rests on."""
    words = terms(finding.text)
    return any(
        same_words(words, terms(other.text))
        or (finding.verdict == "quoted" and finding.evidence[0] in other.evidence)
        for other in earlier
        if other.published and (other.verdict in FAILED) == (finding.verdict in FAILED)
    )


def _check_and_repair(
    checker: Checker, question: str, sentence: str, pack: Sequence[Passage]
) -> list[Finding]:
    finding = checker.infer(sentence, pack) or checker.check(sentence, pack)
    asked = terms(question)
    if finding.verdict not in FAILED:
        if terms(sentence) <= asked and _WANTS_A_FACT.search(question) and " or " not in question:
            return [dataclasses.replace(finding, published=False, reason="it only repeats the question")]
        return [finding]
    parts = (checker.check(clause, pack) for clause in clauses(sentence))
    if kept := [part for part in parts if part.verdict not in FAILED and terms(part.text) - asked]:
        return [finding, *kept]
    # What the sentence adds to the question is its point; a quote must hold most of that.
    point = terms(sentence) - asked
    holders = [p for p in pack if p.kind != "code" and overlap(point, terms(wording(p))) >= 0.5]
    best = max(
        holders,
        key=lambda p: overlap(point, terms(wording(p))) + overlap(asked, terms(with_context(p))),
        default=None,
    )
    return [finding, quotation(best)] if best else [finding]

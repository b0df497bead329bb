"""What every verified text has in common: quotations, repeats, and how a verdict is made known."""

import dataclasses
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.events import Events
from research_engine.records import FAILED, Finding, Passage
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.passages import wording
from research_engine.retrieval.words import overlap, terms


def quotation(passage: Passage) -> Finding:
    text = wording(passage) if passage.kind == "row" else " ".join(passage.quote.split())
    return Finding(text, "quoted", 1.0, (passage,))


def withheld(finding: Finding, reason: str) -> Finding:
    """A sentence can be backed and still be of no use, or mislead, where it would stand."""
    return dataclasses.replace(finding, published=False, reason=reason) if finding.published else finding


def repeats(finding: Finding, earlier: Sequence[Finding]) -> bool:
    """Whether it says what a published finding says, in the same words or from the same evidence."""
    words, evidence = terms(finding.text), set(finding.evidence)
    for other in earlier:
        if other.published and (other.verdict in FAILED) == (finding.verdict in FAILED):
            same_facts = (
                finding.verdict == "quoted" or overlap(words, terms(other.text)) >= thresholds.SAME_POINT
            )
            holds_it = terms(other.text) <= words and not evidence.isdisjoint(other.evidence)
            if (
                holds_it
                or same_words(words, terms(other.text))
                or (same_facts and evidence and evidence <= set(other.evidence))
            ):
                return True
    return False


def admitted(
    outcome: Sequence[Finding], earlier: Sequence[Finding], events: Events, allow_unverified: bool
) -> list[Finding]:
    """The findings on one drafted sentence that say something new, each of them announced."""
    kept: list[Finding] = []
    for finding in outcome:
        if finding.verdict in FAILED and allow_unverified:
            finding = dataclasses.replace(finding, published=True)
        if not (finding.published and repeats(finding, [*earlier, *kept])):
            kept.append(finding)
            message = f"{finding.verdict}: {finding.text}"
            events.emit("verify", "verdict", message, verdict=finding.verdict, reason=finding.reason)
    return kept

"""Decide whether the verified sentences answer the question."""

from collections.abc import Sequence

from research_engine import thresholds
from research_engine.records import Finding, Passage, Status
from research_engine.stages.verify import quotation


def conclude(findings: list[Finding], pack: Sequence[Passage]) -> tuple[Status, list[Finding]]:
    published = [finding for finding in findings if finding.published]
    if any(_answers(finding) for finding in published):
        return "answered", findings
    if published:
        return "partial", findings
    if pack[0].score >= thresholds.CONFIDENT:
        return "partial", [*findings, quotation(pack[0])]
    return "not_found", findings


def _answers(finding: Finding) -> bool:
    if finding.verdict == "quoted":
        return finding.evidence[0].score >= thresholds.CONFIDENT
    return True

"""The grounding audit: how much of what the writer wrote the sources back."""

from collections import Counter
from collections.abc import Sequence

from research_engine.core.records import FAILED, Audit, Finding

_CREDIT = {"supported": 1.0, "inferred": 1.0, "unchecked": 0.75, "quoted": 0.5}  # a quotation is a repair


def grounding_score(findings: Sequence[Finding]) -> float | None:
    """From 1 to 10, or None when there is no claim to score."""
    if not findings:
        return None
    return round(1 + 9 * sum(_CREDIT.get(finding.verdict, 0.0) for finding in findings) / len(findings), 1)


def audit(findings: Sequence[Finding]) -> Audit:
    failed = [finding for finding in findings if finding.verdict in FAILED]
    counts = Counter(finding.verdict for finding in findings)
    notes = [
        ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) or "No claim was made."
    ]
    return Audit(
        supported_points=[f.text for f in findings if f.published and f.verdict not in FAILED],
        unsupported_points=[finding.text for finding in failed],
        notes=notes
        + [
            f"“{f.text}” was {'kept' if f.published else 'removed'}: {f.reason}" for f in findings if f.reason
        ],
        grounding_score=grounding_score(findings),
    )

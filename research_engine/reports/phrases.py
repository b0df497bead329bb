"""Our own fixed wording: the only prose in a report that is not a checked claim."""

from research_engine.records import Claim, Status
from research_engine.retrieval.pack import leans_back

OPENINGS: dict[Status, str] = {
    "not_found": "Not found: no source that was read answers this.",
    "partial": "The answer was not found, only related facts.",
    "cancelled": "The run was stopped before it finished.",
    "failed": "The run failed before it finished.",
}
MEANING = (
    "“Supported” means that the source says so, as judged by a checker that can err. It does not mean true."
)
OUTSIDE = "Claims marked inferred or unchecked were not confirmed against a source's words."


def spoken(claim: Claim) -> str:
    """A claim as it stands in prose. A quotation that opens with a pronoun is told where it is from."""
    if claim.verdict != "quoted":
        return claim.text
    place = claim.citations[0].context.rpartition(" › ")[2]
    return f"{place}: “{claim.text}”" if leans_back(claim.text) else f"“{claim.text}”"

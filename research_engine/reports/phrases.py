"""Our own fixed wording: the only prose in a report that is not a checked claim."""

from research_engine.records import Status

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

"""Our own fixed wording: the only prose in a report that is not a checked claim."""

import functools
import tomllib
from importlib import resources

from research_engine.records import Claim
from research_engine.retrieval.pack import leans_back


@functools.cache
def phrases(language: str) -> dict[str, str]:
    tables = tomllib.loads(resources.files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))
    return dict(tables["en"] | tables.get(language, {}))


def spoken(claim: Claim) -> str:
    """A claim as it stands in prose. A quotation that opens with a pronoun is told where it is from."""
    if claim.verdict != "quoted":
        return claim.text
    place = claim.citations[0].context.rpartition(" › ")[2]
    return f"{place}: “{claim.text}”" if leans_back(claim.text) else f"“{claim.text}”"

"""Our own fixed wording: the only prose in a report that is not a checked claim."""

import functools
import tomllib
from collections.abc import Sequence
from importlib import resources

from research_engine.core.addresses import is_url
from research_engine.core.records import Citation, Claim, Result, Section, Source, Table
from research_engine.retrieval.sentences import leans_back

CHANGE_KINDS = ("changed", "unbacked", "new", "unchecked")  # in the order in which they are shown


@functools.cache
def phrases(language: str) -> dict[str, str]:
    tables = tomllib.loads(resources.files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8"))
    return dict(tables["en"] | tables.get(language, {}))


def spoken(claim: Claim) -> str:
    """A claim as it stands in prose. A quotation that opens with a pronoun is told where it is from."""
    text = claim.text
    if claim.verdict == "quoted":
        place = claim.citations[0].context.rpartition(" › ")[2]
        text = f"{place}: “{text}”" if leans_back(text) and not claim.lead.endswith(":") else f"“{text}”"
    return f"{claim.lead} {text}".strip()


def search_caveat(result: Result) -> str:
    if not result.search_error:
        return ""
    has_pages = any(is_url(source.location) and not source.remembered for source in result.sources)
    return phrases(result.language)["web_half_searched" if has_pages else "web_unsearched"]


def heading_of(citation: Citation, source: Source) -> str:
    return citation.context.removeprefix(source.title).strip(" ›")


def in_its_cell(claim: Claim, cell: tuple[str, str]) -> str:
    """Without the names of its row and column, with which it was checked."""
    return spoken(claim).removeprefix(f"{cell[0]}, {cell[1]}: ").removeprefix(f"{cell[1]}: ")


def empty_cells(table: Table, language: str) -> dict[tuple[int, int], str]:
    """What stands in each cell that has no claim, by row and column."""
    words, failed = phrases(language), set(map(tuple, table.unconfirmed))
    places = (
        (top, left) for top, row in enumerate(table.cells) for left, claim in enumerate(row) if claim is None
    )
    return {place: words["unconfirmed_cell" if place in failed else "empty_cell"] for place in places}


def without_tables(claims: Sequence[Claim], sections: Sequence[Section]) -> list[str]:
    """Each claim as it is read in plain text, where a cell needs the names of its row and column."""
    texts = list(map(spoken, claims))
    for table in filter(None, (section.table for section in sections)):
        for item, places in zip(table.items, table.cells, strict=True):
            for column, place in zip(table.criteria, places, strict=True):
                if place is not None:
                    texts[place] = f"{item}, {column}: {in_its_cell(claims[place], (item, column))}"
    return texts


def caveats(result: Result) -> tuple[str, str]:
    """What stands before the answer, and after it: where nobody looked, and what was not found."""
    before, after = _not_found(result)
    return f"{search_caveat(result)} {before}".strip(), after


def _not_found(result: Result) -> tuple[str, str]:
    words = phrases(result.language)
    if result.unconfirmed and result.is_finished:
        return words["unconfirmed"], ""
    if result.status == "partial" and result.gaps not in ([], [result.question]):
        return "", " ".join(words["missing"].format(question=gap) for gap in result.gaps)
    unread = words["some_unread"].format(count=len(result.unread)) * (
        result.status == "not_found" and bool(result.unread)
    )
    return words.get(result.status, ""), unread

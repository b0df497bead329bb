"""A saved table's lines as cells, and a header of several rows as one name for each column."""

import functools
import re
from collections.abc import Sequence

from research_engine.readers.tables import UNCERTAIN, is_value, is_year

HEADER_ROWS = 4
SCALE = re.compile(
    r"(?:(?:[A-Z]{0,2}[$€£]|dollars|euros|USD|EUR|GBP) )?in (?:thousands|millions|billions)"
    r"(?: of (?:U\.S\. )?(?:dollars|euros))?"
    r"|(?:[A-Z]{0,2}[$€£]|USD|EUR|GBP|RMB) ?['’‘]?(?:000s?|m|[mb]illions?)\b",
    re.I,
)
_SCALE_WORDS = {"thousand": "thousand|000", "million": r"million|m\b", "billion": "billion"}
_FIGURE = re.compile(r"\d[\d.,]*")
_BORDER = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[|: ]*-[-|: ]*")


def is_uncertain(line: str) -> bool:
    return line.lstrip("| ").startswith(UNCERTAIN)


def cells_of(line: str) -> list[str]:
    """A row whose layout is uncertain gives no figure to rank, quote, compare or calculate with."""
    line = _FIGURE.sub("…", line) if is_uncertain(line) else line
    line = line.strip().removeprefix("|")
    line = line if line.endswith("\\|") else line.removesuffix("|")
    cells = _BORDER.split(line) if "\\" in line else line.split("|")
    return [cell.strip().replace("\\|", "|") for cell in cells]


def scale_word(stated: str) -> str:
    """The word that follows each figure of a table which is "in thousands" or "£m"."""
    return next((word for word, signs in _SCALE_WORDS.items() if re.search(signs, stated.lower())), "")


def without_scale(name: str) -> str:
    bare = re.sub(r"\([^()]*\)", lambda aside: "" if SCALE.search(aside[0]) else aside[0], name)
    return " ".join(SCALE.sub("", bare).split())


def is_a_header_too(header: str, line: str) -> bool:
    """Whether the row below a header still names columns, as the years below "Years ended" do."""
    first, *rest = cells_of(line)
    names = column_names(header)
    if is_uncertain(line) or not any(rest) or any(is_value(cell) and not is_year(cell) for cell in rest):
        return False
    unnamed = not all(names[1:]) or len(set(names)) < len(names)
    return header.count("\n") <= HEADER_ROWS and (unnamed or first in ("", names[0]) or first[0] == "(")


def names_years(line: str) -> bool:
    """Whether a row within a table starts it afresh, for other years."""
    first, *rest = cells_of(line)
    return not first and len(set(rest) - {""}) > 1 and all(map(is_year, filter(None, rest)))


@functools.lru_cache(maxsize=64)
def column_names(header: str) -> tuple[str, ...]:
    rows = [cells_of(line) for line in header.splitlines() if not _RULE.fullmatch(line)] or [[""]]
    rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
    spread = [[row[0], *_spread(row[1:])] for row in rows[:-1]]
    return tuple(
        " ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*spread, rows[-1], strict=True)
    )


def _spread(names: Sequence[str]) -> list[str]:
    """An upper row's names, each over all the columns that it spans. It stands first or in the middle."""
    places = [at for at, name in enumerate(names) if name]
    width = len(names) // max(len(places), 1)
    if places and width * len(places) == len(names) and all(at // width == n for n, at in enumerate(places)):
        return [names[at] for at in places for _ in range(width)]
    spread = [""]
    for name in names:
        spread.append(name or spread[-1])
    return spread[1:]

"""What a cell holds: a figure with its unit, or a date. A column decides how its cells are read."""

import datetime
import math
import re
from collections.abc import Collection
from dataclasses import dataclass

_SIGN = r"[A-Z]{0,2}[$€£¥₹]|[A-Z]{3}(?= )"
_FIGURE = re.compile(
    rf"(?P<open>[-−–+(]? ?)(?P<currency>{_SIGN})? ?(?P<inner>[-−–(]?) ?"
    r"(?P<digits>\d{1,3}(?:[ '’\u00a0\u202f]\d{3})+(?:[.,]\d+)?|\d[\d.,]*(?<=\d)(?:[eE][-+]?\d\d?)?|\.\d+)"
    r" ?\)? ?(?P<unit>%|[$€£¥₹]|[^\W\d¹²³⁰-⁹]{1,8}(?:/[a-z]{1,3})?)?\)?[ *†¹²³⁰-⁹()]*"
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_POINTED = re.compile(r"(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d+)?(?:[eE].*)?")
_COMMAED = re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?")
_TIME = re.compile(r"[ T]\d\d?:\d\d.*")
_DATED = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d{4}-\d\d|(?:\d\d?[ -])?[A-Za-z]{3,9}\.?[ -][\d, ]{2,8}")
_MONTH_FIRST, _DAY_FIRST = ("%m/%d/%Y", "%m/%d/%y"), ("%d/%m/%Y", "%d/%m/%y")
_PLAIN = ("%Y/%m/%d", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y", "%B/%d/%Y", "%d/%b/%y", "%Y/%m", "%B/%Y", "%b/%Y")


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    places: int = 0  # after the decimal point
    currency: str = ""
    unit: str = ""


def figure_in(cell: str, *, decimal_comma: bool = False) -> Figure | None:
    """Brackets make it negative, as in accounts."""
    if not (found := _FIGURE.fullmatch(cell if cell.isascii() else cell.translate(_FULL_WIDTH))):
        return None
    digits = re.sub("[ '’\u00a0\u202f]", "", found["digits"])
    if _COMMAED.fullmatch(digits) and (decimal_comma or not _POINTED.fullmatch(digits)):
        digits = digits.replace(".", "").replace(",", ".")
    elif not _POINTED.fullmatch(digits):
        return None
    value, unit = float(digits.replace(",", "")), found["unit"] or ""
    if not math.isfinite(value):
        return None
    negative = bool(f"{found['open']}{found['inner']}".strip("+ "))
    currency, unit = (unit, "") if unit in "$€£¥₹" and unit else (found["currency"] or "", unit)
    return Figure(-value if negative else value, len(digits.partition(".")[2]), currency, unit)


def has_decimal_commas(cells: Collection[str]) -> bool:
    """Whether 1.234 is a thousand and more. Only a figure that cannot be read the other way shows it."""
    digits = [found["digits"] for cell in cells if (found := _FIGURE.fullmatch(cell))]
    votes = (bool(_COMMAED.fullmatch(d)) - bool(_POINTED.fullmatch(d)) for d in digits)
    return sum(votes) > 0


def looks_dated(cell: str) -> bool:
    return bool(_DATED.fullmatch(_TIME.sub("", cell))) and bool(
        _date(cell, _PLAIN + _MONTH_FIRST + _DAY_FIRST)
    )


def readings(cells: Collection[str]) -> list[dict[str, str]]:
    """Each cell's ISO date. There are two readings where nothing shows whether the day or month is first."""
    dotted = any(re.match(r"\d\d?\.\d", cell) for cell in cells)  # nobody writes the month first with dots
    found = [
        {cell: date for cell in cells if (date := _date(cell, order + _PLAIN))}
        for order in ([_DAY_FIRST] if dotted else [_MONTH_FIRST, _DAY_FIRST])
    ]
    best = [reading for reading in found if len(reading) == max(map(len, found))]
    return best[:1] if best[0] == best[-1] else best


def _date(cell: str, spellings: tuple[str, ...]) -> str:
    text = re.sub(r"[-./, ]+", "/", _TIME.sub("", cell)).replace("Sept/", "Sep/")
    for spelling in spellings:
        try:
            return datetime.datetime.strptime(text, spelling).date().isoformat()
        except ValueError:
            continue
    return ""

"""Grids of cells as Markdown tables, in which every row can be read with its header."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from research_engine.core.records import Place
from research_engine.readers.extract import Extract, joined
from research_engine.readers.text import one_line

Cells = Sequence[str]
NumberedRow = tuple[int, Cells]

_VALUE = re.compile(r"[-+−(]?[$€£¥]? ?[-−(]?\d[\d\s.,:/%€)T-]*")
MISSING = re.compile(r"[$€£]? ?[-–—−]+ ?%?|n/?[am]|n\.a\.|null|none|nil|tbd|\?", re.I)  # stands for no value
_YEAR = re.compile(r"(?:19|20)\d\d")
TITLE_ROWS = 12
WIDEST_SPAN = 50  # of a merged cell, which is repeated in all that it covers
FEW_CELLS = 100_000
MOST_FILLING = 20  # times the cells that a table has


def table_lines(header: Cells, rows: Iterable[Cells]) -> Iterator[str]:
    if any(header):
        yield _line(header)
        yield "|" + " --- |" * len(header)
    yield from map(_line, rows)


def headed_table(rows: Sequence[Cells]) -> str:
    """The first row is the header, unless it is the only one."""
    return "\n".join(table_lines(rows[0], rows[1:]) if rows[1:] else table_lines([], rows))


def filled_up(rows: list[list[str]]) -> list[list[str]]:
    """To the longest row. But one wide row above many short ones would grow by its square, so those stay."""
    width = max(map(len, rows), default=0)
    if width * len(rows) > max(FEW_CELLS, MOST_FILLING * sum(map(len, rows))):
        return rows
    return [row + [""] * (width - len(row)) for row in rows]


def _line(cells: Cells) -> str:
    escaped = (cell.replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell) or MISSING.fullmatch(cell))


def is_year(cell: str) -> bool:
    return bool(_YEAR.fullmatch(cell))


def is_header(cells: Cells) -> bool:
    """Names rather than values. Years name columns too, where there are several of them."""
    values = list(filter(is_value, cells))
    return not values or (len(values) > 1 and all(map(is_year, values)))


def read_sheets(sheets: Iterable[tuple[str, Iterable[NumberedRow]]]) -> Extract:
    """From each sheet's name, which a lone table lacks, and its rows with the numbers that a person sees."""
    parts: list[tuple[str, str, int | None]] = []  # text, sheet, and the number of its first row
    for name, numbered in sheets:
        rows: list[NumberedRow] = [
            (number, cells) for number, row in numbered if any(cells := [c and one_line(c) for c in row])
        ]
        place = f"sheet {one_line(name)}" if name else ""
        if name and rows:
            parts.append((f"# {one_line(name)}\n\n", place, None))
        for table in _tables(rows):
            parts += ((text, place, number) for text, number in _written(table))
    text, starts = joined(text for text, _, _ in parts)
    return Extract(text, places=tuple(Place(s, *part[1:]) for s, part in zip(starts, parts, strict=True)))


def _filled(row: NumberedRow) -> int:
    return sum(map(bool, row[1]))


def _tables(rows: list[NumberedRow]) -> Iterator[list[NumberedRow]]:
    """After empty rows, names above values begin another table."""
    start = 0
    for at in range(1, len(rows) - 1):
        if rows[at][0] > rows[at - 1][0] + 1 and not is_header(rows[at - 1][1]):
            first = at + (_filled(rows[at]) == 1)  # past its caption
            head, body = rows[first], rows[min(first + 1, len(rows) - 1)]
            if _filled(head) >= max(2, _filled(body)) and is_header(head[1]) and not is_header(body[1]):
                yield rows[start:at]
                start = at
    if rows:
        yield rows[start:]


def _written(rows: list[NumberedRow]) -> Iterator[tuple[str, int]]:
    """Title rows as paragraphs, then the table, in stretches of rows whose numbers run on."""
    width = sorted(map(_filled, rows))[len(rows) * 3 // 4]
    least = max(min(2, width), width * 2 / 3)
    wide = [at for at, row in enumerate(rows[:TITLE_ROWS]) if _filled(row) >= least] or [0]
    # A note such as "Exported, 2020-01-31" may be nearly as wide as a narrow table, but holds a value.
    titles = next((at for at in wide if _filled(rows[at]) >= width or is_header(rows[at][1])), wide[0])
    for number, cells in rows[:titles]:
        yield " ".join(filter(None, cells)) + "\n\n", number
    rows = rows[titles:]
    used = sorted({column for _, cells in rows for column, cell in enumerate(cells) if cell})
    narrowed = filled_up(
        [[cells[c] for c in used[: bisect.bisect_left(used, len(cells))]] for _, cells in rows]
    )
    grid = [(number, cells) for (number, _), cells in zip(rows, narrowed, strict=True)]
    named = sum(not _VALUE.fullmatch(cell) for cell in grid[0][1]) * 2 > len(used) or is_header(grid[0][1])
    if named and len(grid) > 1:
        yield "".join(f"{line}\n" for line in table_lines(grid[0][1], [])), grid.pop(0)[0]
    for _, group in itertools.groupby(enumerate(grid), lambda entry: entry[1][0] - entry[0]):
        stretch = [row for _, row in group]
        lines = "".join(f"{_line(cells)}\n" for _, cells in stretch)
        yield lines + "\n" * (stretch[-1] is grid[-1]), stretch[0][0]

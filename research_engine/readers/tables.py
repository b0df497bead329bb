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
_WORD = re.compile(r"\W*[^\W\d]")
_DATED = re.compile(r"^(?:19|20)\d\d(?:$|-)|^[^\W\d]{3,9}\.?(?: \d\d?,)? (?:19|20)\d\d$")  # or as May 4, 2020
_CONTACT = re.compile(r"\w@\w|://")  # belongs to a name, and is none
_YEAR = re.compile(r"(?:19|20)\d\d")
UNCERTAIN = "[uncertain layout]"  # begins each row of a table whose cells may stand under the wrong names
TITLE_ROWS = 12
SAMPLE_ROWS = 200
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


def uncertain(rows: Iterable[Cells]) -> list[list[str]]:
    return [[f"{UNCERTAIN} {first}".rstrip(), *rest] for first, *rest in rows]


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
        for table in (table for band in _tables(rows) for side in _sides(band) for table in _tables(side)):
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
                if first == at and _is_a_record(
                    rows[start : min(at, start + SAMPLE_ROWS)], *rows[at - 1 : at + 2]
                ):
                    continue
                yield rows[start:at]
                start = at
    if rows:
        yield rows[start:]


def _is_a_record(table: list[NumberedRow], above: NumberedRow, row: NumberedRow, below: NumberedRow) -> bool:
    """Whether a row of words between like records is one too, with a word such as "absent" for its figure."""
    table = list(itertools.dropwhile(lambda title: _filled(title) < _filled(row), table))
    header = table[0][1] if table else []
    if len(header) != len(row[1]) or set(filter(None, header)) & set(row[1]):
        return False
    if any(a and b and is_value(a) != is_value(b) for a, b in zip(above[1], below[1], strict=False)):
        return False
    in_place = {place for _, cells in table for place in enumerate(cells) if place[1]}
    spaced = below[0] > row[0] + 1 and table[-1][0] - table[0][0] >= len(table)
    return (
        not in_place.isdisjoint(enumerate(row[1]))
        or spaced
        or header[0][:1].isupper() != row[1][0][:1].isupper()
        or any(
            name[:1].isupper() and cell.islower() and is_value(over)
            for name, cell, over in zip(header, row[1], above[1], strict=False)
        )
    )


def _sides(rows: list[NumberedRow]) -> list[list[NumberedRow]]:
    """An empty column parts two tables, unless the rows to its right have no names of their own."""
    filled: dict[int, list[int]] = {}  # the rows, by column
    for at, (_, cells) in enumerate(rows):
        for column in itertools.compress(itertools.count(), cells):
            filled.setdefault(column, []).append(at)
    starts, used = [0], sorted(filled)
    for at in range(2, len(used) - 1):
        before, column, after = used[at - 1 : at + 2]
        if before + 1 < column == after - 1 and used[at - 2] >= starts[-1]:
            keys = [rows[row][1][column] for row in filled[column][1:SAMPLE_ROWS]]
            ends = [filled[near][-1] for near in used[at - 2 : at + 2]]
            left_end, right_end = max(ends[:2]), max(ends[2:])
            names = {key for key in keys if _names_a_row(key, dates_too=right_end < left_end)}
            if right_end > left_end or len(names) > len(keys) * 3 / 4:
                starts.append(column)
    if len(starts) == 1:
        return [rows]
    sides: list[list[NumberedRow]] = [[] for _ in starts]
    for number, cells in rows:
        for at in range(bisect.bisect_left(starts, len(cells))):
            if any(own := cells[starts[at] : starts[at + 1] if at + 1 < len(starts) else None]):
                sides[at].append((number, own))
    return sides


def _names_a_row(cell: str, *, dates_too: bool) -> bool:
    """Where each record has a date beside it, that is the record's own, such as when a member joined."""
    if _DATED.search(cell):
        return dates_too
    return bool(_WORD.match(cell) and not MISSING.fullmatch(cell) and not _CONTACT.search(cell))


def _under_groups(groups: Cells, names: Cells) -> Cells | None:
    """The names of the columns, each with the heading that is typed once above several. None for a title."""
    first = next(at for at, name in enumerate(names) if name)
    starts = [at for at, cell in enumerate(groups) if cell and groups[at - 1 : at] != [cell]]
    repeats = len(set(filter(None, names))) < sum(map(bool, names))
    if not all(is_year(cell) or not is_value(cell) for cell in groups) or starts[-1] >= len(names):
        return None
    if (
        starts[0] == first
        or not (repeats or (starts[1:] and all(is_year(groups[at]) for at in starts)))
        or any(b - a < 2 for a, b in itertools.pairwise(starts))
    ):
        return None
    ends = [*starts[1:], len(names)]
    if starts[1:]:  # groups of like columns say where each begins and ends, even under a centred heading
        width, one, other = starts[-1] - starts[-2], *starts[-2:]
        for shift in range(min(width, starts[0] - first, WIDEST_SPAN)):
            if names[one - shift : other - shift] == names[other - shift : other - shift + width]:
                starts = [start - shift for start in starts]
                ends, groups = [*starts[1:], starts[-1] + width], groups[shift:]
                break
    over = {at: groups[start] for start, end in zip(starts, ends, strict=True) for at in range(start, end)}
    return [f"{over.get(at, '')} {name}".strip() if name else "" for at, name in enumerate(names)]


def _written(rows: list[NumberedRow]) -> Iterator[tuple[str, int]]:
    """Title rows as paragraphs, then the table, in stretches of rows whose numbers run on."""
    width = sorted(map(_filled, rows))[len(rows) * 3 // 4]
    least = max(min(2, width), width * 2 / 3)
    wide = [at for at, row in enumerate(rows[:TITLE_ROWS]) if _filled(row) >= least] or [0]
    # A note such as "Exported, 2020-01-31" may be nearly as wide as a narrow table, but holds a value.
    titles = next((at for at in wide if _filled(rows[at]) >= width or is_header(rows[at][1])), wide[0])
    adjoins = titles and rows[titles - 1][0] + 1 == rows[titles][0] and is_header(rows[titles][1])
    if adjoins and (names := _under_groups(rows[titles - 1][1], rows[titles][1])):
        titles -= 1
        rows = [*rows[:titles], (rows[titles + 1][0], names), *rows[titles + 2 :]]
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

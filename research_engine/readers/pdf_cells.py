"""The printed lines of a PDF's table as its rows: cells that wrap, and cells that span rows."""

import bisect
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.readers.pdf_header import Span
from research_engine.readers.pdf_runs import Stroke
from research_engine.readers.pdf_words import LONGEST_RUN
from research_engine.readers.tables import is_value

LINES_A_ROW = 5  # on average, at most
CONTENTS_ROWS = 8
MOST_RULES = 400  # between two lines


@dataclass
class Line:
    """One as it is printed, or several that are one row."""

    cells: list[str]
    top: float  # the first baseline
    bottom: float  # the last
    size: float

    @property
    def filled(self) -> list[int]:
        return [column for column, cell in enumerate(self.cells) if cell]

    @property
    def is_a_name(self) -> bool:
        return self.filled == [0]

    def add(self, below: "Line") -> None:
        self.cells = [f"{one} {other}".strip() for one, other in zip(self.cells, below.cells, strict=True)]
        self.bottom = below.bottom


class Rules:
    """The level lines of a page."""

    def __init__(self, strokes: Sequence[Stroke]) -> None:
        self._strokes = sorted((-height, left, right) for left, right, height in strokes)

    def between(self, top: float, bottom: float, spans: Sequence[Span]) -> set[int]:
        """The columns through which one runs. A line under a word ends with the word."""
        start, end = (bisect.bisect(self._strokes, (y,)) for y in (top, bottom))
        found = self._strokes[start : min(end, start + MOST_RULES)]
        return {
            c
            for c, (a, b) in enumerate(spans)
            if any(left < a - 1 and b + 1 < right for _, left, right in found)
        }

    def parting(self, lines: Sequence[Line], spans: Sequence[Span]) -> list[set[int]]:
        return [self.between(a.bottom, b.top, spans) for a, b in itertools.pairwise(lines)]


def rows_from(lines: list[Line], spans: Sequence[Span], rules: Rules) -> tuple[list[list[str]], bool]:
    """And whether it is certain which row each cell belongs to."""
    rows = _unwrapped(lines, rules.parting(lines, spans))
    certain = _spread_within_rules(rows, spans, rules) or _spread_names(rows)
    rows = [row for row in rows if row.filled]
    return _with_lone_lines(rows), certain and not any(map(_floats, rows, rows[1:], rows[2:]))


def _unwrapped(lines: list[Line], ruled: list[set[int]]) -> list[Line]:
    """Lines are one row where several cells go on in words, and no rule or wider gap parts them."""
    steps = [below.top - above.top for above, below in itertools.pairwise(lines)]
    wide = 1.2 * min((s for s, line in zip(steps, lines, strict=False) if s > 0.9 * line.size), default=0)
    parted = [bool(rule) or step > wide for step, rule in zip(steps, ruled, strict=True)]
    rows, marked = lines[:1], LINES_A_ROW * sum(parted) >= len(parted) or (any(parted) and len(parted) < 12)
    for line, is_parted in zip(lines[1:], parted, strict=True):
        if not is_parted and _goes_on(rows[-1], line, marked=marked):
            rows[-1].add(line)
        else:
            rows.append(line)
    return rows


def _goes_on(row: Line, line: Line, *, marked: bool) -> bool:
    """Where rules or gaps have `marked` the rows off, the words need show less."""
    met = [(row.cells[column], line.cells[column]) for column in line.filled]
    if len(row.filled) < 2 or sum(map(len, row.cells)) > LONGEST_RUN:
        return False
    if any(len(above) < 4 or is_value(above) or (is_value(cell) and " " not in above) for above, cell in met):
        return False
    small = sum(cell.split()[0].islower() and cell[0].isalpha() for _, cell in met)
    in_sentences = 2 * small >= len(met) and any(" " in above for above, _ in met)
    if len(met) == len(row.filled):
        return marked and in_sentences and line.cells[0][:1].islower() != row.cells[0][:1].islower()
    if marked:
        several_apart = len(met) > 1 if line.cells[0] else len(met) < len(row.filled) - 1
        return bool(small or several_apart)
    return in_sentences and not line.cells[0][:1].isupper() and len(met) > 1


def _spread_within_rules(rows: list[Line], spans: Sequence[Span], rules: Rules) -> bool:
    """Where rules mark off the cells of a column, a cell's words are repeated in each row beside it."""
    ruled, done = rules.parting(rows, spans), False
    for column in range(len(spans)) if any(ruled) else ():
        cuts = [0, *(at for at, columns in enumerate(ruled, 1) if column in columns), len(rows)]
        bands = [(rows[a:b], ruled[a : b - 1]) for a, b in itertools.pairwise(cuts)]
        names = [[row for row in band if row.cells[column]] for band, _ in bands]
        if len(bands) < 2 or not all(names):
            continue
        done |= not column and all(len(own) == 1 for own in names) and not rows[0].is_a_name
        for (band, inner), own in zip(bands, names, strict=True):
            others = [row for row in band if row.filled != [column]]
            boxed = len(others) > 1 and sum(map(bool, inner)) >= len(others) - 1
            grouped = done and not column and _have_own_names(others)
            if len(own) == 1 and others and (grouped or (boxed and (column or _have_own_names(others)))):
                text, own[0].cells[column] = own[0].cells[column], ""
                for row in others:
                    row.cells[column] = text
    return done


def _have_own_names(rows: Sequence[Line]) -> bool:
    """As opposed to a sum, whose row is left without a name."""
    return all(row.cells[1] and (row.cells[1].isdigit() or not is_value(row.cells[1])) for row in rows)


def _are_records(unnamed: Sequence[Line], body: Sequence[Line]) -> bool:
    """As opposed to the tail of a header, or to the entries of a table of contents."""
    pages = [int(row.cells[-1]) for row in body if row.cells[-1].isdecimal() and len(row.cells[-1]) < 5]
    if len(pages) > max(CONTENTS_ROWS, 0.8 * len(body)) and pages == sorted(pages):
        return False
    has_figures = any(is_value(cell) for row in body for cell in row.cells[1:])
    return all(
        2 * len(row.filled) > len(row.cells) and any(map(is_value, row.cells)) == has_figures
        for row in unnamed
    )


def _spread_names(rows: list[Line]) -> bool:
    """A first cell may stand at the top or in the middle of its rows. False if its rows are in doubt."""
    body = [row for row in rows if not row.is_a_name]
    unnamed = [row for row in body if not row.cells[0]]
    named = [row for row in rows if row.cells[0]]
    if not all(re.search(r"\w", row.cells[0]) for row in named):  # marks, such as tick boxes
        return True
    if not (unnamed and named and body[1:] and _have_own_names(body) and _are_records(unnamed, body)):
        return True
    if unnamed == body[-1:]:  # a sum
        return True
    step = min((below.top - above.bottom for above, below in itertools.pairwise(body)))
    if rows[0].is_a_name or any(
        row.is_a_name and b.top - a.bottom > 1.6 * step
        for a, row, b in zip(rows, rows[1:], rows[2:], strict=False)
    ):
        return True  # the names head their groups, on lines of their own
    if not body[-1].cells[0] and body[-1].top - body[-2].bottom > 2 * step:  # the page's footer
        return True
    heights = [row.top for row in body]
    places = [bisect.bisect_left(heights, row.top) * 2 - row.is_a_name for row in named]  # in half rows
    starts = list(itertools.accumulate(places, lambda start, place: place - start + 1, initial=0))
    centred = starts[-1] == len(body) and all(a < b for a, b in itertools.pairwise(starts))
    at_the_top = not places[0] and not any(row.is_a_name for row in named)
    if centred == at_the_top:
        return False
    starts = starts if centred else [*(place // 2 for place in places), len(body)]
    names = [row.cells[0] for row in named]
    for row in named:
        row.cells[0] = ""
    for name, (start, end) in zip(names, itertools.pairwise(starts), strict=True):
        for row in body[start:end]:
            row.cells[0] = name
    return True


def _floats(above: Line, row: Line, below: Line) -> bool:
    """Whether it holds only figures that stand between two rows, and so belong to both or more."""
    return (
        below.top - above.bottom < 2.4 * row.size
        and all(
            len(other.filled) > 1 and set(row.filled).isdisjoint(other.filled) for other in (above, below)
        )
        and not row.cells[0]
        and any(map(is_value, row.cells))
    )


def _with_lone_lines(rows: list[Line]) -> list[list[str]]:
    """A lone cell that wraps is joined to its row. A lone name in the first column stays, as a group's."""
    grid: list[list[str]] = []
    for row in rows:
        cells = row.cells
        lone_above = bool(grid) and not any(grid[-1][1:]) and not grid[-1][0].endswith(":")
        short = sum(map(len, itertools.chain(*grid[-1:]))) < LONGEST_RUN
        runs_on = (not cells[0] or cells[0][0].islower()) and short
        if lone_above and runs_on:
            cells[0] = f"{grid.pop()[0]} {cells[0]}".strip()
        elif grid and runs_on and len(row.filled) == 1 and not is_value(cells[row.filled[0]]):
            cells = [f"{above} {cell}".strip() for above, cell in zip(grid.pop(), cells, strict=True)]
        grid.append(cells)
    return grid

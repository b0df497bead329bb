"""Tables in a PDF: rows whose runs stand in the same columns."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from research_engine.readers.pdf_cells import Line, Rules, rows_from
from research_engine.readers.pdf_header import Span, header_rows, names_over, overlap
from research_engine.readers.pdf_layout import Row, size_of
from research_engine.readers.pdf_runs import Run
from research_engine.readers.tables import is_header, is_value, table_lines, uncertain

LEAST_ROWS = 3
MOST_COLUMNS = 200  # each run is compared with every one
LONE_ROWS = 3  # in a row, within a table: a group's name, or a cell that wraps
_NUMBERS = re.compile(r"(?:[-$€£]?[\d.,/%]+ )+[-$€£]?[\d.,/%]+")


def stretches(column: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """Where each possible table begins and ends."""
    gapped = [at for at, row in enumerate(column) if len(row) > 1]
    groups: list[list[int]] = []
    for at in gapped:
        if groups and _goes_on(column, groups[-1], at):
            groups[-1].append(at)
        else:
            groups.append([at])
    done = 0
    for group, limit in zip(groups, [*(g[0] for g in groups[1:]), len(column)], strict=False):
        start, end = group[0], group[-1] + 1
        left = min(column[at][0].left for at in group)
        while start > max(done, group[0] - 2) and _heads(column[start - 1], column[start], column[end - 1]):
            start -= 1
        while end < limit and _wraps(column[end], column[group[-1]], column[end - 1], left):
            end += 1
        yield start, (done := end)


def _texts(row: Row) -> list[str]:
    return [run.text for run in row]


def _has_figures(row: Row) -> bool:
    return any(is_value(run.text) for run in row[1:]) and not is_header(_texts(row))


def _is_close(above: Row, below: Row, lines: float) -> bool:
    return below[0].y - above[0].y < lines * below[0].size


def _goes_on(column: Sequence[Row], group: list[int], at: int) -> bool:
    """Only figures hold a table together across lone runs: numbered paragraphs have such gaps too."""
    last, row, between = column[group[-1]], column[at], column[group[-1] + 1 : at]
    if _has_figures(last) and is_header(_texts(row)):
        stands_out = all(run.bold for run in row) and not all(run.bold for run in last)
        if stands_out or between or not _is_close(last, row, 2.5):
            return False
    if not between:
        return True
    width = max(last[-1].right, row[-1].right) - min(last[0].left, row[0].left)
    steps = itertools.pairwise(column[group[-1] : at + 1])
    heading = len(group) < 6 and all(is_header(_texts(column[earlier])) for earlier in group)
    leads_on = _has_figures(row) or (heading and any(map(_has_figures, column[at : at + 3])))
    return (
        len(between) <= LONE_ROWS
        and leads_on
        and (heading or _has_figures(last))
        and all(_is_close(above, below, 3.5) for above, below in steps)
        and all(lone.right - lone.left < 0.65 * width for (lone,) in between)
    )


def _heads(row: Row, below: Row, body: Row) -> bool:
    """Whether it is a lone name above the columns of figures."""
    beside = row[0].left > body[0].right and 2 * row[0].left > body[0].left + body[-1].right - 100
    return len(row) == 1 and beside and _is_close(row, below, 2.2) and is_header(_texts(below))


def _wraps(row: Row, last: Row, above: Row, left: float) -> bool:
    in_line = (abs(run.left - row[0].left) < 1 and run.left > left + 1 for run in last[1:MOST_COLUMNS])
    return any(in_line) and len(last) > 2 and _is_close(above, row, 1.5)


class Tables:
    """Remembers the last header, for a table that goes on over the page."""

    def __init__(self) -> None:
        self._spans: list[Span] = []
        self._names: list[str] = []

    def write(self, rows: Sequence[Row], rules: Rules, *, at_the_top: bool) -> str | None:
        """The rows as a table, or None if they only happen to have gaps."""
        if max(map(len, rows)) > MOST_COLUMNS:
            return None
        rows = list(map(_with_signs, rows))
        heads = header_rows(rows)
        body = rows[len(heads) :]
        spans = _spans(body)
        if heads and len(heads[-1]) > len(spans) and all(_under(run, spans) for run in heads[-1][:1]):
            spans = max(spans, _spans([heads[-1], *body]), key=len)  # a column that is empty all through
        goes_on = at_the_top and not heads and self._is_continued(spans)
        spans = self._spans if goes_on else spans
        enough = sum(len(row) > 1 for row in rows) >= (1 if goes_on else LEAST_ROWS)
        if not enough or len(spans) < 2 or not _line_up(body, spans):
            return None
        if not goes_on:
            self._spans, self._names = spans, names_over(heads, spans)
        if 2 * sum(map(bool, self._names)) < len(spans):  # a caption, or the tail of a header
            self._names, body = [], rows
        lines = [Line(_cells(row, spans), row[0].y, row[0].y, size_of(row)) for row in body]
        grid, certain = rows_from(lines, spans, rules)
        # Names in the first column that a rule parts are those of rows, which were taken for the header.
        firsts = [row[0] for row in heads if self._names and row[2:] and _under(row[0], spans) == [0]]
        certain &= not any(rules.between(a.y, b.y, spans[:1]) for a, b in itertools.pairwise(firsts))
        return "\n".join(table_lines(self._names, grid if certain else uncertain(grid)))

    def _is_continued(self, spans: Sequence[Span]) -> bool:
        above = [[known for known in self._spans if overlap(known, span) > 0] for span in spans]
        matched = {known[0] for known in above if len(known) == 1}
        return bool(self._names) and len(spans) == len(matched) >= max(2, len(self._spans) * 3 // 4)


def _with_signs(row: Row) -> Row:
    """Accountants set a currency's sign, and a closing bracket, apart from their figure."""
    runs: Row = []
    for run in row:
        sign = run.text[-1] if run.text[-2:] in (" $", " €", " £") and is_value(run.text[:-2]) else ""
        run = dataclasses.replace(run, text=run.text[:-2], right=run.left + run.size) if sign else run
        if runs and runs[-1].text in ("$", "€", "£", "¥"):
            runs[-1] = dataclasses.replace(run, text=runs[-1].text + run.text)
        elif runs and run.text in (")", "%", ")%"):
            runs[-1] = dataclasses.replace(runs[-1], text=runs[-1].text + run.text)
        else:
            runs.append(run)
        runs += [dataclasses.replace(run, text=sign)] if sign else []
    return runs


def _under(run: Run, spans: Sequence[Span]) -> list[int]:
    return [column for column, span in enumerate(spans) if overlap((run.left, run.right), span) > 0]


def _spans(rows: Sequence[Row]) -> list[Span]:
    """Each column's left and right edge. The fullest rows set them, and a run across two moves neither."""
    spans: list[Span] = []
    for row in sorted((row for row in rows if len(row) > 1), key=len, reverse=True):
        for run in row:
            if not (under := _under(run, spans)):
                spans.append((run.left, run.right))
            elif len(under) == 1:
                left, right = spans[under[0]]
                spans[under[0]] = min(left, run.left), max(right, run.right)
        if len(spans) > MOST_COLUMNS:
            return []
    return sorted(spans)


def _line_up(rows: Sequence[Row], spans: Sequence[Span]) -> bool:
    gapped = [[_under(run, spans) for run in row] for row in rows if len(row) > 1]
    neat = sum(len({tuple(under) for under in row if len(under) == 1}) == len(row) for row in gapped)
    return 2 * neat > len(gapped) and len(spans) <= 2 * max(map(len, gapped))


def _cells(row: Row, spans: Sequence[Span]) -> list[str]:
    cells: list[list[str]] = [[] for _ in spans]
    for run in row:
        under, words = _under(run, spans), run.text.split()
        if len(under) == len(words) > 1 and _NUMBERS.fullmatch(run.text):  # cells that all but touch
            for column, word in zip(under, words, strict=True):
                cells[column].append(word)
        else:
            shares = [overlap((run.left, run.right), span) for span in spans]
            cells[shares.index(max(shares))].append(run.text)
    return [" ".join(cell) for cell in cells]

"""Put a PDF's runs in reading order: rows within columns, without running headers."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.readers.pdf_runs import Run

Row = list[Run]  # from left to right
Column = list[Row]  # from top to bottom

_PAGE_NUMBER = re.compile(r"(?:page|seite|p\.)?[ –—-]*(?:#|[ivx]{1,5})(?: ?(?:of|von|/) ?#)?[ –—-]*", re.I)
EDGE_ROWS = 2
LEAST_LINES = 2  # of prose on each side of a gutter


def rows_of(runs: Sequence[Run]) -> list[Row]:
    rows: list[Row] = []
    for run in sorted(runs, key=lambda run: run.y):
        if rows and run.y - rows[-1][0].y < 0.5 * max(run.size, rows[-1][0].size):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [sorted(row, key=lambda run: run.left) for row in rows]


def text_of(row: Row) -> str:
    return " ".join(run.text for run in row)


def size_of(row: Row) -> float:
    return max(row, key=lambda run: len(run.text)).size


def without_line_numbers(runs: list[Run]) -> list[Run]:
    """Transcripts and manuscripts number every line or every fifth in a margin, which would cut sentences."""
    rows = rows_of(runs)
    margins = {id(rows[at][side]) for side in (0, -1) for at in _numbered(rows, side)}
    return [run for run in runs if id(run) not in margins]


def _numbered(rows: list[Row], side: int) -> list[int]:
    """The rows whose first or last run counts the lines."""
    numbers = {
        at: int(row[side].text) for at, row in enumerate(rows) if re.fullmatch("[0-9]{1,4}", row[side].text)
    }
    beside = (rows[at][1 + side] for at in numbers if len(rows[at]) == 2)
    if not any(run.text[0].islower() and _is_prose(run) for run in beside):
        return []
    steps = [(b - a, numbers[b] - numbers[a]) for a, b in itertools.pairwise(numbers)]
    every = sum(step == 1 for _, step in steps) >= max(10, 0.7 * len(rows))
    fifth = sum(step in (5, 10) and abs(lines - step) <= 2 for lines, step in steps) >= max(
        1, 0.6 * len(steps)
    )
    return [at for at, number in numbers.items() if every or (fifth and number % 5 == 0)]


def without_running_headers(pages: Sequence[list[Row]], body_size: float) -> list[list[Row]]:
    """Drop page numbers, and rows at a page's edge that come again, but for their numbers, on other pages."""
    edges = [_edge_rows(rows, body_size) for rows in pages]
    seen = Counter(key for edge in edges for key in set(edge.values()))
    often = max(2, min(3, sum(map(bool, pages))))
    return [
        [
            row
            for number, row in enumerate(rows)
            if number not in edge or not (seen[edge[number]] >= often or _PAGE_NUMBER.fullmatch(edge[number]))
        ]
        for rows, edge in zip(pages, edges, strict=True)
    ]


def _edge_rows(rows: list[Row], body_size: float) -> dict[int, str]:
    """The rows that could be a header or a footer, each with its text but for numbers."""
    found = {}
    for numbers in (range(len(rows)), range(len(rows) - 1, -1, -1)):
        steps = list(itertools.pairwise(numbers[: EDGE_ROWS + 1]))
        gaps = [abs(rows[outer][0].y - rows[inner][0].y) > 1.9 * body_size for outer, inner in steps]
        for depth, (number, _) in enumerate(steps):
            row, text, apart = rows[number], text_of(rows[number]), any(gaps[depth:])
            sentence = text.endswith((".", "!", "?"))
            if size_of(row) < 1.15 * body_size and (apart or (len(row) == 1 and not depth and not sentence)):
                # Only a page's number varies, and it stands at an end of the row or is called one.
                paged = (
                    r"^\d{1,5}\b|\b\d{1,5}$|(?<=page )\d+|(?<!\d)\d++(?= ?(?:of|von|/) ?\d)|(?<=[-–—] )\d+"
                )
                found[number] = re.sub(paged, "#", text, flags=re.I)
    return found


@dataclass(frozen=True)
class _Gutter:
    x: float  # where the column to its right begins
    top: float
    bottom: float


def columns_of(rows: list[Row]) -> list[Column]:
    """In reading order. A row that crosses every gutter, such as a title, ends the columns above it."""
    gutters = _gutters([run for row in rows for run in row if _is_prose(run)])
    edges = [gutter.x for gutter in gutters]

    def is_parted(row: Row) -> bool:
        return any(
            gutter.top <= row[0].y <= gutter.bottom and not any(r.left < gutter.x < r.right for r in row)
            for gutter in gutters
        )

    columns: list[Column] = []
    for parted, band in itertools.groupby(rows, is_parted):
        sides: dict[int, list[Run]] = {}
        for run in itertools.chain(*band):
            sides.setdefault(bisect.bisect(edges, run.left) if parted else 0, []).append(run)
        columns += [rows_of(sides[side]) for side in sorted(sides)]
    return columns


def _is_prose(run: Run) -> bool:
    """As opposed to a table's cell."""
    words = run.text.split()
    if len(words) < 3:
        return len(run.text) >= 12 and run.text[5] >= "\u3040"
    return sum(word[0].islower() for word in words) * 2 >= len(words) and run.right - run.left > 7 * run.size


def _gutters(prose: list[Run]) -> list[_Gutter]:
    gutters: list[_Gutter] = []
    starts = Counter(round(run.left / 2) * 2 for run in prose)
    for x in sorted(x for x, _ in starts.most_common(12)):
        right = [run for run in prose if -2 <= run.left - x <= 2 * run.size]
        if len(right) < LEAST_LINES or (gutters and x - gutters[-1].x < 7 * right[0].size):
            continue
        top, bottom = min(run.y for run in right), max(run.y for run in right)
        left = [run for run in prose if run.right < x - 2]
        margin = 3 * right[0].size
        if sum(top - margin <= run.y <= bottom + margin for run in left) >= LEAST_LINES and _flows(right):
            heights = [run.y for run in left + right]
            gutters.append(_Gutter(x - 3, min(heights) - margin, max(heights) + margin))
    return gutters


def _flows(lines: list[Run]) -> bool:
    return 3 * sum(not run.text[0].isupper() or run.text.endswith(".") for run in lines) >= len(lines)

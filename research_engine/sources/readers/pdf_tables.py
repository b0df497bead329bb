"""Tables in a PDF: rows whose runs stand in the same columns."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from research_engine.sources.readers.pdf_layout import Row
from research_engine.sources.readers.tables import is_header, table_lines

LEAST_ROWS = 3
_NUMBERS = re.compile(r"(?:[-$€£]?[\d.,/%]+ )+[-$€£]?[\d.,/%]+")


class Tables:
    """Remembers the last header, for a table that goes on over the page."""

    def __init__(self) -> None:
        self._header: list[tuple[float, float, str]] = []

    def write(self, rows: Sequence[Row]) -> str | None:
        """The rows as a table, or None if they only happen to have gaps."""
        widths = Counter(len(row) for row in rows)
        width = max(widths, key=lambda width: width * widths[width])
        spans = _spans([row for row in rows if len(row) == width])
        if len(rows) < LEAST_ROWS or len(spans) < 2:
            return None
        grid = [_cells(row, spans) for row in rows]
        heads = list(itertools.takewhile(is_header, grid[:3]))
        if len(heads) == min(3, len(grid)):  # words all through, so only the first row names the columns
            heads = heads[:1]
        header = [" ".join(filter(None, names)) for names in zip(*heads, strict=True)]
        if 2 * sum(map(bool, header)) < len(spans):  # a caption, or the tail of a header
            header, heads = [], []
        if header:
            self._header = [(*span, name) for span, name in zip(spans, header, strict=True)]
        elif len(self._header) == len(spans) and all(
            left < span[1] and span[0] < right
            for (left, right, _), span in zip(self._header, spans, strict=True)
        ):
            header = [name for _, _, name in self._header]
        return "\n".join(table_lines(header, grid[len(heads) :]))


def _spans(rows: Sequence[Row]) -> list[tuple[float, float]]:
    """Each column's left and right edge, or none if the rows' runs do not line up."""
    spans = []
    for runs in zip(*rows, strict=True):
        lefts, rights = sorted(run.left for run in runs), sorted(run.right for run in runs)
        spans.append((lefts[len(runs) // 5], rights[-1 - len(runs) // 5]))
    apart = all(one[1] < other[0] for one, other in itertools.pairwise(spans))
    return spans if apart and len(rows) > 1 else []


def _cells(row: Row, spans: Sequence[tuple[float, float]]) -> list[str]:
    cells: list[list[str]] = [[] for _ in spans]
    for run in row:
        shares = [min(run.right, right) - max(run.left, left) for left, right in spans]
        under = [column for column, share in enumerate(shares) if share > 0]
        words = run.text.split()
        if len(under) == len(words) > 1 and _NUMBERS.fullmatch(run.text):  # cells that all but touch
            for column, word in zip(under, words, strict=True):
                cells[column].append(word)
        else:
            cells[shares.index(max(shares))].append(run.text)
    return [" ".join(cell) for cell in cells]

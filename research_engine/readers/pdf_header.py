"""The header of a table in a PDF: which rows it takes, and which columns each name stands over."""

import itertools
from collections.abc import Sequence

from research_engine.readers.pdf_layout import Row
from research_engine.readers.tables import is_header

Span = tuple[float, float]  # a column's left and right edge
MOST_ROWS = 5


def overlap(one: Span, other: Span) -> float:
    """Negative where they are apart."""
    return min(one[1], other[1]) - max(one[0], other[0])


def header_rows(rows: Sequence[Row]) -> list[Row]:
    """In a table of words all through, only the first row names the columns."""
    wordy = list(itertools.takewhile(lambda row: is_header([run.text for run in row]), rows))
    if len(wordy) == len(rows):
        return wordy[:1]
    left = min(row[0].left for row in rows)
    heads: list[Row] = []
    for row in wordy[:MOST_ROWS]:
        in_first = row[0].left < left + 2 * row[0].size
        named_already = any(above[0].left < left + 2 * row[0].size for above in heads)
        if in_first and (len(row) == 1 or (named_already and not row[0].bold)):
            break
        heads.append(row)
    return heads


def names_over(heads: Sequence[Row], spans: Sequence[Span]) -> list[str]:
    names: list[list[str]] = [[] for _ in spans]
    centres = [sum(span) / 2 for span in spans]
    for row, below in itertools.zip_longest(heads[::-1], [[], *heads[:0:-1]][: len(heads)]):
        reaches = _reaches(row, spans) if len(row) < len(below) else [None] * len(row)
        for place, (run, reach) in enumerate(zip(row, reaches, strict=True)):
            shares = [overlap((run.left, run.right), span) for span in spans]
            over = [c for c, centre in enumerate(centres) if c and reach and reach[0] <= centre < reach[1]]
            if len(row) == len(spans):
                over, centres[place] = [place], (run.left + run.right) / 2
            wholly = [c for c, span in enumerate(spans) if 2 * shares[c] > span[1] - span[0]]
            for column in over or wholly or [shares.index(max(shares))]:
                names[column].insert(0, run.text)
    return [" ".join(name) for name in names]


def _reaches(row: Row, spans: Sequence[Span]) -> Sequence[Span | None]:
    """A name over several columns is centred, so it reaches as far to the left as to the right."""
    centres = [(run.left + run.right) / 2 for run in row]
    if len(row) == 1:
        start = 2 * centres[0] - spans[-1][1]
        return [(start, spans[-1][1]) if start > spans[0][0] else None]
    borders = [(one + other) / 2 for one, other in itertools.pairwise(centres)]
    return list(itertools.pairwise([2 * centres[0] - borders[0], *borders, 2 * centres[-1] - borders[-1]]))

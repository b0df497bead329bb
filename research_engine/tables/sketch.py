"""What the model is shown of a table: its names, and the values that a question may mean. Never its figures."""

import os
from collections import Counter

from research_engine.checking.quantities import MONTHS
from research_engine.retrieval.words import terms
from research_engine.tables.grid import Grid

VALUES = 4  # of a column of text
COLUMNS = 30
NAME_CHARS = 110


def sketch(grid: Grid, question: str) -> str:
    asked = terms(question)
    values = {c: _values(grid, c, asked) for c in range(len(grid.columns))}
    near_columns = sorted(values, key=lambda c: -len(asked & terms(f"{grid.columns[c]} {values[c]}")))[
        :COLUMNS
    ]
    return "Columns:\n" + "\n".join(f"{_shown(grid.columns[c])}: {values[c]}" for c in sorted(near_columns))


def short_names(grid: Grid) -> dict[str, str]:
    """Each column's name without the opening words that all those of figures share."""
    measures = [grid.columns[column] for column in grid.measures]
    words = os.path.commonprefix([name.split()[:-1] for name in measures]) if measures[1:] else []
    shared = " ".join(words[:-1] if words and words[-1] in MONTHS else words)
    return {name: _shown(name.removeprefix(shared) if name in measures else name) for name in grid.columns}


def _values(grid: Grid, column: int, asked: frozenset[str]) -> str:
    if grid.kinds[column] != "text":
        return f"{grid.kinds[column]}s"
    counts = Counter(row.cells[column] for row in grid.rows if row.cells[column] and not row.is_total)
    near = sorted(counts, key=lambda value: (-len(terms(value) & asked), -counts[value]))
    named = sum(bool(terms(value) & asked) for value in near[:VALUES])
    return "; ".join(map(_shown, near[: VALUES if len(counts) <= 2 * VALUES else max(2, named)]))


def _shown(name: str) -> str:
    return name[:NAME_CHARS].replace(";", ",").strip()

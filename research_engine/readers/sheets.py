"""What spreadsheets of every format share: merged cells, and what is hidden."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from research_engine.readers.file import File
from research_engine.readers.tables import WIDEST_SPAN, NumberedRow

MOST_COLUMNS = 16_384  # as in Excel and LibreOffice
EMPTY_CELL_BYTES, REPEATED_CELL_BYTES = 8, 100  # about what one takes in memory
HIDDEN_CELLS = "hidden rows or columns were left out"


@dataclass
class Layout:
    """Rows count from 1 and columns from 0. It may be filled in while the rows are read."""

    merged: dict[int, list[tuple[int, int, int]]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: bytearray = field(default_factory=bytearray)  # 1 for each that is

    def merge(self, top: int, bottom: int, first: int, last: int) -> None:
        self.merged.setdefault(top, []).append((first, min(last, first + WIDEST_SPAN), bottom))

    def hide_columns(self, first: int, end: int) -> None:
        if (first := max(first, 0)) < (end := min(end, MOST_COLUMNS)):
            self.hidden_columns += bytes(max(0, end - len(self.hidden_columns)))
            self.hidden_columns[first:end] = b"\1" * (end - first)


def sheet_name(name: str, *, hidden: bool) -> str:
    return f"{name} (hidden)" if hidden else name


def as_seen(rows: Iterable[tuple[int, list[str]]], layout: Layout, file: File) -> Iterator[NumberedRow]:
    """A merged cell is repeated wherever it reaches, so that each row stands alone. A title is not."""
    reaching: dict[int, tuple[int, str]] = {}  # by column: down to which row, and what
    for number, row in rows:
        filled = len(row) - row.count("")
        for first, last, bottom in layout.merged.get(number, ()):
            text, is_title = row[first] if first < len(row) else "", last > first == 0 and filled == 1
            reaching |= {} if is_title else dict.fromkeys(range(first, last + 1), (bottom, text))
        if not filled:
            continue
        reaching = {column: reach for column, reach in reaching.items() if reach[0] >= number}
        for column, (_, text) in reaching.items():
            row += [""] * (column + 1 - len(row))
            row[column] = text
        # A few bytes can place a cell far out, or repeat it without end.
        file.allowance.spend(len(row) * EMPTY_CELL_BYTES + len(reaching) * REPEATED_CELL_BYTES)
        hidden = [1] * len(row) if number in layout.hidden_rows else layout.hidden_columns[: len(row)]
        for column in itertools.compress(range(len(row)), hidden):
            file.notes.update([HIDDEN_CELLS] * bool(row[column]))
        # They leave no empty column, which would part the table in two.
        yield (
            number,
            [cell for cell, gone in itertools.zip_longest(row, hidden) if not gone] if any(hidden) else row,
        )

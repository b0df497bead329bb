"""A source's tables: rows and typed columns, joined across pages, with their totals and unit known."""

import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from research_engine.checking.quantities import MONTHS
from research_engine.core.records import Document, Passage
from research_engine.readers.tables import MISSING, is_year
from research_engine.retrieval.passages import passages
from research_engine.retrieval.rows import SCALE, cells_of, column_names, without_scale
from research_engine.retrieval.sentences import split_sentences
from research_engine.tables.values import Figure, figure_in, has_decimal_commas, looks_dated

Kind = Literal["number", "date", "text"]

SAMPLE_ROWS = 400  # that decide a column's kind
MOST_NAMED_ROWS = 300
MOST_COLUMNS = 1000
PAGE_GAP = 400  # characters of footers and captions between the parts of one table
_TOTAL = re.compile(r"\b(?:(?:grand |sub-? ?)?total[es]?|sum|summe|gesamt\w*|insgesamt)\b", re.I)


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    passage: Passage
    cells: list[str]
    group: str = ""  # the lone name above it
    is_total: bool = False


@dataclass(frozen=True, eq=False)
class Grid:
    columns: tuple[str, ...]  # no two alike
    kinds: tuple[Kind, ...]
    rows: tuple[Row, ...]
    caption: str
    unit: str  # as the source states it, such as "in thousands"
    decimal_comma: bool

    @property
    def start(self) -> int:
        return self.rows[0].passage.start

    @property
    def document(self) -> Document:
        return self.rows[0].passage.document

    @functools.cached_property
    def measures(self) -> list[int]:
        return [column for column, kind in enumerate(self.kinds) if kind == "number"]

    @functools.cached_property
    def names(self) -> dict[str, Row]:
        """Its rows by their names, if it is a table of named figures rather than of records."""
        labels = [
            row.cells[0] or ("Total" if row.is_total else "") for row in self.rows[: MOST_NAMED_ROWS + 1]
        ]
        counts = Counter(labels)
        names = [
            f"{row.group} › {label}"
            if row.group and (counts[label] > 1 or _TOTAL.fullmatch(label))
            else label
            for label, row in zip(labels, self.rows, strict=False)
        ]
        figures = self.kinds[0] != "number" and len(self.measures) >= 2 * (len(self.kinds) - 1) / 3
        distinct = len(set(names)) >= 0.7 * len(names) or any(row.group for row in self.rows[:2])
        if not (figures and distinct) or len(labels) > MOST_NAMED_ROWS:
            return {}
        return dict(zip(_distinct(names, "row"), self.rows, strict=True))

    @functools.cached_property
    def short_names(self) -> dict[str, str]:
        """Each column's name without the opening words that all those of figures share."""
        measures = [self.columns[column] for column in self.measures]
        places = zip(*(name.split()[:-1] for name in measures if measures[1:]), strict=False)
        words = [same[0] for same in itertools.takewhile(lambda place: len(set(place)) == 1, places)]
        shared = " ".join(words[:-1] if words and words[-1] in MONTHS else words)
        return {
            name: name.removeprefix(shared).strip() if name in measures else name for name in self.columns
        }

    def figure(self, cell: str) -> Figure | None:
        return figure_in(cell, decimal_comma=self.decimal_comma)


def grids_of(document: Document, known: Iterable[Passage] | None = None) -> list[Grid]:
    """From the document's passages, if they are `known` already."""
    if "|" not in document.text:
        return []
    found = (_grid(*part) for part in _parts(document, passages(document) if known is None else known))
    return [grid for grid in found if grid]


def _parts(document: Document, known: Iterable[Passage]) -> Iterator[tuple[str, list[Passage]]]:
    """Each table's whole lines, with the text that stands before it."""
    text, before, lines = document.text, "", list[Passage]()
    for passage in known:
        if passage.kind != "row" or (lines and passage.start < lines[-1].end):
            continue
        if (end := text.find("\n", passage.end)) != passage.end:  # a long row is quoted in pieces
            passage = dataclasses.replace(passage, end=len(text) if end < 0 else end)
        if not (lines and _goes_on(lines[-1], passage)):
            if lines:
                yield before, lines
            top = passage.lead_in[0] if passage.lead_in else passage.start
            before, lines = text[max(lines[-1].end if lines else 0, top - 600) : top], []
        lines.append(passage)
    if lines:
        yield before, lines


def _goes_on(last: Passage, row: Passage) -> bool:
    """On a new page, the same header or none goes on. Elsewhere it would be another table."""
    if row.lead_in == last.lead_in and (row.lead_in or row.start - last.end < 2):
        return True
    document, top = row.document, row.lead_in[0] if row.lead_in else row.start
    turned = (document.page_at(top) or 0) == (document.page_at(last.start) or 0) + 1
    same = _names(row) == _names(last) or (not row.lead_in and _width(row) == _width(last))
    return turned and same and top - last.end < PAGE_GAP and "#" not in document.text[last.end : top]


def _width(row: Passage) -> int:
    return len(cells_of(row.quote))


def _names(row: Passage) -> tuple[str, ...]:
    return column_names(row.document.text[slice(*row.lead_in)]) if row.lead_in else ("",) * _width(row)


def _grid(before: str, lines: Sequence[Passage]) -> Grid | None:
    names, rows, group = _names(lines[0])[:MOST_COLUMNS], list[Row](), ""
    if len(names) * len(lines) > 10 * sum(line.end - line.start for line in lines):
        return None  # its rows lack nearly all their cells, and filling them up would take far more room
    for line in lines:
        cells = (cells_of(line.quote) + [""] * len(names))[: len(names)]
        if cells[0] and not any(cells[1:]) and len(names) > 1:
            group = cells[0].rstrip(":")
        elif any(cells) and tuple(cells) != names:
            rows.append(Row(line, cells, group))
    if not rows:
        return None
    sample = list(zip(*(row.cells for row in rows[:: 1 + len(rows) // SAMPLE_ROWS]), strict=True))
    kinds = tuple(_kind(name, cells) for name, cells in zip(names, sample, strict=True))
    figures = [cell for kind, cells in zip(kinds, sample, strict=True) if kind == "number" for cell in cells]
    scale = SCALE.findall(f"{before} {' '.join(names)} {rows[0].group}")
    columns = _distinct(list(map(without_scale, names)), "column")
    grid = Grid(
        columns, kinds, tuple(rows), _caption(before), "".join(scale[-1:]), has_decimal_commas(figures)
    )
    return dataclasses.replace(grid, rows=tuple(_with_totals(grid)))


def _kind(name: str, cells: Sequence[str]) -> Kind:
    """Years and codes are written in digits, but nobody adds them up."""
    held = [cell for cell in cells if cell and not MISSING.fullmatch(cell)]
    if not held:
        return "number" if any(cells) else "text"
    if sum(map(looks_dated, held)) >= 0.7 * len(held):
        return "date"
    years = sum(map(is_year, held)) >= max(2, len(held) - 1) and not re.search(r"\d", name)
    coded = re.fullmatch(r"notes?|(?:.*[ _])?(?:id|code|zip)", name, re.I) or any(
        re.fullmatch(r"0\d+", cell) for cell in held
    )
    numeric = sum(figure_in(cell) is not None for cell in held) >= 0.6 * len(held)
    return "number" if numeric and not (years or coded) else "text"


def _caption(before: str) -> str:
    paragraphs = [paragraph.strip("# \n") for paragraph in before.split("\n\n") if paragraph.strip()][-3:]
    last = split_sentences(paragraphs[-1])[-1:] if paragraphs else []
    titles = itertools.takewhile(lambda text: len(text) < 120 and text[-1:] != ".", paragraphs[-2::-1])
    return " ".join([*list(titles)[::-1], *last])[-240:]


def _with_totals(grid: Grid) -> Iterator[Row]:
    """A row is a total if it is called nothing else, or is called so or nothing and adds up those above."""
    texts = [column for column, kind in enumerate(grid.kinds) if kind != "number"]
    for at, row in enumerate(grid.rows):
        label = " ".join(filter(None, (row.cells[column] for column in texts)))
        called = _TOTAL.search(label) and sum(bool(row.cells[column]) for column in texts) == 1
        unnamed = bool(texts) and label in ("", row.group)
        bare = _TOTAL.fullmatch(label.strip(" :*"))
        if bare or ((called or unnamed) and _adds_up(grid, at)):
            row = dataclasses.replace(row, is_total=True)
        yield row


def _adds_up(grid: Grid, at: int) -> bool:
    """Whether a row's largest figure is the sum of a run of those above it, past any subtotals."""
    figures = {c: figure.value for c in grid.measures if (figure := grid.figure(grid.rows[at].cells[c]))}
    if not figures:
        return False
    column, total = max(figures, key=lambda c: abs(figures[c])), 0.0
    reach = at if at == len(grid.rows) - 1 else min(at, MOST_NAMED_ROWS // 5)
    for above in range(at - 1, at - 1 - reach, -1):
        cells = grid.rows[above].cells
        if cells[0] and not _TOTAL.match(cells[0]) and (figure := grid.figure(cells[column])):
            total += figure.value
            if abs(total - figures[column]) <= 0.005 * abs(total):
                return True
    return False


def _distinct(names: Sequence[str], unnamed: str) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    found = []
    for number, name in enumerate(names, 1):
        seen[name] += 1
        found.append(f"{unnamed} {number}" if not name else name + f" ({seen[name]})" * (seen[name] > 1))
    return tuple(found)

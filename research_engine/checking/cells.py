"""A table's row as a claim uses it: its own cells, in the table's scale, named by row and column."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.checking.figures import figures_in, sources_of
from research_engine.checking.quantities import Quantity, quantities
from research_engine.core.records import Passage
from research_engine.readers.tables import is_value, is_year
from research_engine.retrieval.passages import with_context, wording
from research_engine.retrieval.rows import (
    SCALE,
    cells_of,
    column_names,
    is_uncertain,
    scale_word,
    without_scale,
)
from research_engine.retrieval.words import overlap, terms

NEAR_CHARS = 6000  # on each side of a row, in which its group's name and its rivals are looked for
CAPTION_CHARS = 600
_YEAR = re.compile(r"(?:19|20)\d\d")
_CURRENCY = re.compile("[$€£]")
_SCALED = ("thousand", "illion")
_SIGNED = re.compile(r"^(?!.*(?:tax|cost|expense)).*(?:income|profit|earnings|margin)", re.I)
_SAYS_LOSS = re.compile(r"\b(?:los[st]|negative|deficit|minus)", re.I)
_SAYS_NOTHING = terms("total number amount")
_AVERAGE = terms("average avg")


@dataclass(frozen=True)
class _Row:
    group: str  # the lone name above it
    cells: list[str]

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.group, self.cells[0])))


class Binding:
    """Which cells of a row hold a claim's figures."""

    def __init__(self, claim: str, passage: Passage) -> None:
        self._claim, self._passage = claim, passage
        text, header = passage.document.text, passage.lead_in or (0, 0)
        self._columns = column_names(text[slice(*header)])
        self._row, self._others = _rows_around(passage)
        self._figures = [figure for figure in figures_in(claim) if not (figure.idiom or figure.is_year)]
        self._scale = scale_of_table(passage)
        fits = len(self._row.cells) == len(self._columns)
        self._held = self._cells_held(self._row) if fits else {}
        self.holds_a_figure = bool(self._held)

    def wording(self) -> str:
        """Without the cells that could be taken for the claim's."""
        if not self._held:
            return wording(self._passage)
        rivals = {rival for column in self._held for rival in self._rivals(column)}
        names, cells = list(map(without_scale, self._columns)), self._row.cells
        about = [
            f"{names[at]}: {cell}".strip(": ")
            for at, cell in enumerate(cells)
            if at and cell and at not in rivals and at not in self._held
        ]
        subject = f"{names[0]}: {self._row.name}".strip(": ")
        figures = (f"{subject}, {names[at]} was {cell}." for at, cell in self._held.items())
        return " ".join([*figures, "; ".join(about)]).strip()

    def problem(self) -> str | None:
        """Whether the claim names another column or row than the one that holds its figure."""
        text, start = self._passage.document.text, self._passage.start
        if is_uncertain(text[text.rfind("\n", 0, start) + 1 : start + len(self._passage.quote)]):
            return "it is uncertain which cells of the source’s table belong together"
        said, cells = terms(self._claim) - _SAYS_NOTHING, self._row.cells
        for at, cell in enumerate(cells):
            if at and cell.startswith("(") and at not in self._held and self._is_a_lost_sign(cell):
                return f"the source gives “{cell}”, which is a loss"
        top = self._passage.lead_in[0] if self._passage.lead_in else start
        caption = f" {self._row.group} {text[max(0, top - CAPTION_CHARS) : top]}"
        for at, reading in self._held.items():
            scaled = self._readings(cells[at], self._columns[at], self._row)[0]
            money = any(f.unit and _CURRENCY.fullmatch(f.unit) for f in self._figures)
            if (
                money
                and scaled.endswith(_SCALED)
                and not (reading.endswith(_SCALED) or SCALE.search(self._claim))
            ):
                return f"the source gives “{cells[at]}” in {scaled.split()[-1]}s"
            if said & _AVERAGE and terms(with_context(self._passage) + caption).isdisjoint(
                _AVERAGE | {"mean"}
            ):
                return f"the source gives “{cells[at]}” for “{self._columns[at]}”, and not as an average"
            own = terms(self._columns[at]) & said
            for rival in self._rivals(at):
                name = terms(self._columns[rival])
                if (
                    own <= name
                    and overlap(name - terms(self._columns[at]), said - terms(self._row.name)) > 0.5
                ):
                    return _swap(cells[at], self._columns[at], cells[rival], self._columns[rival])
            own = terms(self._row.name) & said
            rivals = [
                other
                for other in self._others
                if own < terms(other.name) & said - (terms(self._columns[at]) - own)
                and overlap(terms(other.cells[0]) - _SAYS_NOTHING, said) > 0.5
            ]
            if rivals and not any(map(self._cells_held, rivals)):
                best = max(rivals, key=lambda other: len(terms(other.name) & said))
                return _swap(cells[at], self._row.name, best.cells[at], best.name)
        return None

    def _is_a_lost_sign(self, cell: str) -> bool:
        sizes = [quantities(f"{cell.strip('()')} {word}") for word in (scale_word(self._scale), "")]
        return bool(_SIGNED.search(self._row.cells[0])) and any(_gives(size, self._figures) for size in sizes)

    def _rivals(self, column: int) -> list[int]:
        """A column of changes is no rival of the years that it compares."""
        dated = [bool(_YEAR.search(name)) for name in self._columns]
        return [
            at
            for at, cell in enumerate(self._row.cells)
            if at and at not in self._held and _is_figure(cell) and dated[at] == dated[column]
        ]

    def _cells_held(self, row: _Row) -> dict[int, str]:
        held = {}
        for at, cell in enumerate(row.cells):
            for reading in self._readings(cell, self._columns[at], row) if at and _is_figure(cell) else ():
                if _gives(quantities(reading), self._figures):
                    held[at] = reading
                    break
        return held

    def _readings(self, cell: str, column: str, row: _Row) -> list[str]:
        """A cell in the table's scale, and as it stands: a claim may name the scale apart, or need none."""
        stated = "".join([self._scale, *SCALE.findall(f"{column} {row.name}")][-1:])
        plain = re.search("[%a-zA-Z]", cell) or re.search(r"\bper\b", f"{row.name} {column}", re.I)
        word, sign = "" if plain else scale_word(stated), "".join(_CURRENCY.findall(f"{stated} {cell}")[-1:])
        digits = re.sub("[()$€£ ]", "", cell)
        if "(" not in cell:
            return [f"{sign}{digits} {word}", cell] if word else [cell]
        signs = ["-"] if needs_its_sign(self._claim, row.cells[0]) else ["-", ""]
        return [f"{sign}{minus}{digits} {scale}".strip() for scale in (word, "") for minus in signs]


def unrelated_rows(claim: str, support: Sequence[Passage]) -> str | None:
    """Whether a claim takes only a name from one table, and what it says of it from another."""
    said = terms(claim)
    rows = [passage for passage in support if passage.kind == "row" and passage.lead_in]
    for row, other in itertools.permutations(rows, 2):
        if row.document is not other.document or row.document.pages or row.lead_in == other.lead_in:
            continue  # a printed table may go on under a header of its own
        if len({row.document.text[slice(*p.lead_in or (0, 0))] for p in (row, other)}) == 1:
            continue  # like tables, whose rows may be compared
        cells = set(filter(None, cells_of(row.quote)))
        used = [cell for cell in cells if overlap(terms(cell), said) >= 0.5]
        columns = terms(" ".join(column_names(row.document.text[slice(*row.lead_in or (0, 0))])[1:]))
        linked = any(not is_value(cell) for cell in cells.intersection(cells_of(other.quote)))
        if len(used) == 1 and not (linked or columns & said or Binding(claim, row).holds_a_figure):
            return f"“{used[0]}” stands in another table than the rest, and nothing links the two"
    return None


def needs_its_sign(claim: str, row: str) -> bool:
    """Brackets around a cost only say that it is taken away. Around a profit they make it a loss."""
    return bool(_SIGNED.search(row)) and not _SAYS_LOSS.search(claim)


def scale_of_table(row: Passage) -> str:
    """From the caption, the first column, or a cell that says no more. Another column's is its own."""
    text, (start, end) = row.document.text, row.lead_in or (row.start, row.start)
    lines = text[start : min(end + CAPTION_CHARS // 3, row.start)].splitlines()
    cells = (c for line in lines for at, c in enumerate(cells_of(line)) if not (at and without_scale(c)))
    return "".join(SCALE.findall(" ".join([text[max(0, start - CAPTION_CHARS) : start], *cells]))[-1:])


def _gives(cell: Sequence[Quantity], figures: Sequence[Quantity]) -> bool:
    return any(sources_of(figure, cell) for figure in figures)


def _is_figure(cell: str) -> bool:
    return is_value(cell) and not is_year(cell) and len(quantities(cell)) == 1


def _swap(figure: str, name: str, other_figure: str, other_name: str) -> str:
    return f"the source gives “{figure}” for “{name}”, and “{other_figure or 'nothing'}” for “{other_name}”"


def _rows_around(passage: Passage) -> tuple[_Row, list[_Row]]:
    text, top = passage.document.text, passage.lead_in[1] if passage.lead_in else passage.start
    above = text[max(top, passage.start - NEAR_CHARS) : passage.start].split("\n")[1:-1]
    below = text[passage.end : passage.end + NEAR_CHARS].partition("\n\n")[0].split("\n")[1:]
    width, group, rows = len(cells_of(passage.quote)), "", []
    for cells in map(cells_of, [*above, passage.quote, *below]):
        if cells[0] and width > 1 and not any(cells[1:]):
            group = without_scale(cells[0]).rstrip(":")
        rows.append(_Row(group, cells))
    own = rows.pop(len(above))
    return own, [row for row in rows if len(row.cells) == width and any(map(_is_figure, row.cells[1:]))]

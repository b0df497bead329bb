"""Where each number of a formula stands in the sources."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from research_engine.checking.cells import scale_of_table
from research_engine.checking.figures import figures_in
from research_engine.checking.quantities import quantities
from research_engine.core.records import Passage
from research_engine.readers.tables import is_year
from research_engine.retrieval.rows import SCALE, cells_of, column_names, scale_word, without_scale
from research_engine.tables.arithmetic import FormulaError
from research_engine.tables.values import figure_in

CONVERSIONS = frozenset([1000, 10**6, 10**9])
CONSTANTS = frozenset([*range(1, 13), 52, 100, 360, 365, *CONVERSIONS])  # counts, periods and per cent
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True)
class Operand:
    """A figure as its source writes it."""

    passage: Passage
    text: str
    value: Decimal  # without its scale
    power: int  # of ten, where the source gives a scale
    row: str  # or the sentence that holds it
    column: str = ""

    @property
    def years(self) -> list[str]:
        return YEAR.findall(self.column) or YEAR.findall(self.row)


def operands_of(
    numbers: Sequence[Decimal],
    years: set[str],
    cited: Sequence[Passage],
    shown: Sequence[Passage],
    asked: str,
) -> dict[Decimal, Operand]:
    """Of two equal figures, that of one of these `years`. A constant or the asker's own needs no source."""
    free = {*CONSTANTS, *(figure.value for figure in figures_in(asked))}
    known = [operand for passage in cited for operand in _figures_of(passage)]
    for number in (n for n in numbers if n not in free and not any(abs(o.value) == n for o in known)):
        holder = next((p for p in shown if any(abs(o.value) == number for o in _figures_of(p))), None)
        if holder is None:
            raise FormulaError(f"the evidence does not give “{number:,}”")
        known += _figures_of(holder)
    places = {passage: place for place, passage in enumerate(dict.fromkeys([*cited, *shown]))}
    known.sort(key=lambda operand: (years.isdisjoint(operand.years), places[operand.passage]))
    operands = {n: found for n in numbers if (found := next((o for o in known if abs(o.value) == n), None))}
    if not operands:
        raise FormulaError("its formula has no figure of a source")
    return operands


def power_in(after_a_figure: str) -> int:
    """Of a word such as "million" at its start."""
    return quantities(f"1 {after_a_figure.lstrip()[:20]}")[0].power


def _figures_of(passage: Passage) -> Iterator[Operand]:
    if passage.kind != "row":
        for figure in figures_in(passage.quote):
            if isinstance(figure.value, Decimal) and not (figure.idiom or figure.is_year):
                said = " ".join(passage.quote.split())
                yield Operand(passage, figure.text, figure.value.scaleb(-figure.power), figure.power, said)
        return
    cells = cells_of(passage.quote)
    columns = column_names(passage.document.text[slice(*passage.lead_in)]) if passage.lead_in else ()
    for at, cell in enumerate(cells):
        if (found := figure_in(cell)) and not (at == 0 and is_year(cell)):
            column = columns[at] if len(columns) == len(cells) else ""
            stated = [scale_of_table(passage), *SCALE.findall(f"{column} {cells[0]}")][-1]
            unscaled = found.unit or re.search(r"\bper\b", f"{cells[0]} {column}", re.I)
            power, value = 0 if unscaled else power_in(scale_word(stated)), f"{found.value:.{found.places}f}"
            yield Operand(passage, cell, Decimal(value), power, cells[0], without_scale(column))

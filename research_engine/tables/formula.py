"""A sentence in which the model wrote `{= 12 / 340 * 100}` for a figure. Code finds each, and computes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from research_engine.checking.cells import scale_of_table
from research_engine.checking.exact import novelty
from research_engine.checking.figures import figures_in
from research_engine.checking.quantities import quantities
from research_engine.core import thresholds
from research_engine.core.records import Calculation, Finding, Passage, Plan
from research_engine.readers.tables import is_year
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.outline import introduction
from research_engine.retrieval.passages import context
from research_engine.retrieval.rows import SCALE, cells_of, column_names, scale_word, without_scale
from research_engine.retrieval.words import terms
from research_engine.tables.arithmetic import Arithmetic, FormulaError
from research_engine.tables.values import figure_in

FORMULA = re.compile(r"\{=([^{}]{1,200})\}")
CONVERSIONS = frozenset([1000, 10**6, 10**9])
CONSTANTS = frozenset([*range(1, 13), 52, 100, 360, 365, *CONVERSIONS])  # counts, periods and per cent
_SCALES = {3: "thousands", 6: "millions", 9: "billions"}
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True)
class _Operand:
    """A figure as its source writes it."""

    passage: Passage
    text: str
    size: Decimal  # without its sign and its scale
    power: int | None  # of ten, where the source gives a scale
    row: str  # or the sentence that holds it
    column: str = ""


def computed(
    sentence: str, cited: Sequence[Passage], shown: Sequence[Passage], asked: str, language: str
) -> Finding:
    """Its figures must be in what it cites, or else in what was `shown`, or be the asker's own."""
    try:
        sums = [Arithmetic.read(written) for written in FORMULA.findall(sentence)]
        operands = _operands_of(sums, sentence, cited, shown, asked)
        _require_their_words(sentence, list(operands.values()), asked)
        for found, arithmetic in zip(FORMULA.finditer(sentence), sums, strict=True):
            _require_their_scale(sentence[found.end() :], arithmetic, operands)
        outcomes = iter([arithmetic.outcome for arithmetic in sums])
    except FormulaError as error:
        return Finding(sentence, "unsupported", 0.0, tuple(cited), published=False, reason=str(error))
    used: dict[Passage, list[_Operand]] = {}
    for operand in operands.values():
        used.setdefault(operand.passage, []).append(operand)
    evidence = tuple(passage for passage in dict.fromkeys([*cited, *shown]) if passage in used)
    words = phrases(language)
    calculation = Calculation(
        Plan("formula"),
        evidence[0].start,
        "; ".join(arithmetic.working for arithmetic in sums),
        len(evidence),
        (words["operand_source"], words["operand_name"], words["operands"]),
        tuple((p.document.title, used[p][0].row, _listed(used[p])) for p in evidence),
        sentence,
    )
    text = re.sub(r"([$€£¥])-", r"-\1", FORMULA.sub(lambda _: next(outcomes), sentence))
    return Finding(text, "inferred", 1.0, evidence, calculation=calculation)


def _listed(operands: Sequence[_Operand]) -> str:
    return "; ".join(operand.text + f" ({operand.column})" * bool(operand.column) for operand in operands)


def _operands_of(
    sums: Sequence[Arithmetic], sentence: str, cited: Sequence[Passage], shown: Sequence[Passage], asked: str
) -> dict[Decimal, _Operand]:
    numbers = list(dict.fromkeys(number for arithmetic in sums for number in arithmetic.numbers))
    free = {*CONSTANTS, *(figure.value for figure in figures_in(asked))}
    known = [operand for passage in cited for operand in _figures_of(passage)]
    for number in (n for n in numbers if n not in free and not any(o.size == n for o in known)):
        holder = next((p for p in shown if any(o.size == number for o in _figures_of(p))), None)
        if holder is None:
            raise FormulaError(f"the evidence does not give “{number:,}”")
        known += _figures_of(holder)
    places = {passage: place for place, passage in enumerate(dict.fromkeys([*cited, *shown]))}
    years = set(_YEAR.findall(FORMULA.sub("", sentence)))
    known.sort(key=lambda operand: (years.isdisjoint(_YEAR.findall(operand.column)), places[operand.passage]))
    operands = {n: found for n in numbers if (found := next((o for o in known if o.size == n), None))}
    if not operands:
        raise FormulaError("its formula has no figure of a source")
    return operands


def _figures_of(passage: Passage) -> Iterator[_Operand]:
    if passage.kind != "row":
        for figure in figures_in(passage.quote):
            if isinstance(figure.value, Decimal) and not (figure.idiom or figure.is_year):
                size, said = abs(figure.value).scaleb(-figure.power), " ".join(passage.quote.split())
                yield _Operand(passage, figure.text, size, figure.power or None, said)
        return
    cells = cells_of(passage.quote)
    columns = column_names(passage.document.text[slice(*passage.lead_in)]) if passage.lead_in else ()
    for at, cell in enumerate(cells):
        if (value := figure_in(cell)) and not (at == 0 and is_year(cell)):
            column = columns[at] if len(columns) == len(cells) else ""
            stated = [scale_of_table(passage), *SCALE.findall(f"{column} {cells[0]}")][-1]
            unscaled = value.unit or re.search(r"\bper\b", f"{cells[0]} {column}", re.I)
            power = None if unscaled else _power(scale_word(stated))
            size = Decimal(f"{abs(value.value):.{value.places}f}")
            yield _Operand(passage, cell, size, power, cells[0], without_scale(column))


def _power(after_a_figure: str) -> int | None:
    return next((figure.power for figure in quantities(f"1 {after_a_figure.lstrip()[:20]}")), 0) or None


def _require_their_words(sentence: str, operands: Sequence[_Operand], asked: str) -> None:
    """No model judges it, so it may only name what was computed."""
    said = FORMULA.sub("", sentence)
    names = [f"{operand.row} {operand.column} {operand.text}" for operand in operands]
    dated = [_YEAR.findall(name) for name in names]
    if all(dated) and (others := set(_YEAR.findall(said)).difference(*dated)):
        raise FormulaError(f"its figures are not those of {min(others)}")
    known = [*names, asked, *(f"{introduction(o.passage.document)} {context(o.passage)}" for o in operands)]
    if problem := novelty(said, known, subjects=False):
        raise FormulaError(problem)
    if len(terms(said) - terms(" ".join(known))) > thresholds.FORMULA_WORDS:
        raise FormulaError("a sentence with a formula may say only what is computed")


def _require_their_scale(after: str, arithmetic: Arithmetic, operands: dict[Decimal, _Operand]) -> None:
    """With each figure at its full size, the outcome must be that of the word which follows the formula."""
    numbers = arithmetic.numbers
    powers = {n: operands[n].power or 0 for n in numbers if n in operands}
    certain = {n: power for n, power in powers.items() if n not in CONSTANTS}  # a 2 may be a cell or a count
    if not (certain and all(certain.values())) or CONVERSIONS.intersection(numbers).difference(powers):
        return
    full = (arithmetic.value([n.scaleb(known.get(n, 0)) for n in numbers]) for known in (certain, powers))
    if arithmetic.value() * 10 ** (_power(after) or 0) not in full:
        scales = dict.fromkeys(_SCALES.get(power, "another scale") for power in certain.values())
        raise FormulaError(f"the source gives its figures in {' and '.join(scales)}")

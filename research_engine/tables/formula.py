"""A sentence in which the model wrote `{= 12 / 340 * 100}` for a figure. No entailment model can judge it, so
code holds its words against the figures that it uses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from research_engine.checking.cells import needs_its_sign
from research_engine.checking.exact import novelty
from research_engine.core import thresholds
from research_engine.core.records import Calculation, Finding, Passage, Plan
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.outline import introduction
from research_engine.retrieval.passages import context
from research_engine.retrieval.words import terms
from research_engine.tables.arithmetic import Arithmetic, FormulaError
from research_engine.tables.operands import CONSTANTS, CONVERSIONS, YEAR, Operand, operands_of, power_in

FORMULA = re.compile(r"\{=([^{}]{1,200})\}")
_SCALES = {3: "thousands", 6: "millions", 9: "billions"}
_RISES, _FALLS = terms("rose rise grew increased"), terms("fell fall dropped decreased declined")


def computed(
    sentence: str, cited: Sequence[Passage], shown: Sequence[Passage], asked: str, language: str
) -> Finding:
    """Its figures must be in what it cites, or else in what was `shown`."""
    said, used = FORMULA.sub("", sentence), dict[Passage, list[Operand]]()
    try:
        sums = {found.end(): Arithmetic.read(found[1]) for found in FORMULA.finditer(sentence)}
        numbers = list(dict.fromkeys(n for arithmetic in sums.values() for n in arithmetic.numbers))
        operands = operands_of(numbers, set(YEAR.findall(said)), cited, shown, asked)
        for operand in operands.values():
            used.setdefault(operand.passage, []).append(operand)
        outcomes = [arithmetic.outcome for arithmetic in sums.values()]
        problems = [*_in_its_words(said, list(used.values()), [asked, *outcomes])]
        for end, arithmetic in sums.items():
            problems += _in_its_units(said, sentence[end:], arithmetic, operands)
    except FormulaError as error:
        problems = [str(error)]
    if problems:
        return Finding(sentence, "unsupported", 0.0, tuple(cited), published=False, reason=problems[0])
    evidence, words = tuple(p for p in dict.fromkeys([*cited, *shown]) if p in used), phrases(language)
    calculation = Calculation(
        Plan("formula"),
        evidence[0].start,
        "; ".join(arithmetic.working for arithmetic in sums.values()),
        len(evidence),
        (words["operand_source"], words["operand_name"], words["operands"]),
        tuple((p.document.title, used[p][0].row, _listed(used[p])) for p in evidence),
        sentence,
    )
    text = re.sub(r"([$€£¥])-", r"-\1", FORMULA.sub(lambda _: outcomes.pop(0), sentence))
    return Finding(text, "inferred", 1.0, evidence, calculation=calculation)


def _listed(operands: Sequence[Operand]) -> str:
    return "; ".join(operand.text + f" ({operand.column})" * bool(operand.column) for operand in operands)


def _in_its_words(said: str, rows: Sequence[Sequence[Operand]], given: Sequence[str]) -> Iterator[str]:
    """The problems with its years, its direction and its names. It may repeat what is `given`."""
    operands, years = [operand for row in rows for operand in row], set(YEAR.findall(said))
    if all(operand.years for operand in operands):
        others = years.difference(*(operand.years for operand in operands))
        if others or (years and any(all(years.isdisjoint(o.years) for o in row) for row in rows)):
            yield f"its figures are not those of {min(others or years)}"
        if len(rows) == 1 and len({max(operand.years) for operand in operands}) == len(operands) == 2:
            old, new = (operand.value for operand in sorted(operands, key=lambda o: max(o.years)))
            rises, falls = (not words.isdisjoint(terms(said)) for words in (_RISES, _FALLS))
            if rises != falls and rises not in (new > old, abs(new) > abs(old)):
                yield f"the source's figure {'fell' if rises else 'rose'}"
    known = [*given, *(f"{o.row} {o.column} {o.text}" for o in operands)]
    known += (f"{introduction(o.passage.document)} {context(o.passage)}" for o in operands)
    yield from filter(None, [novelty(said, known, subjects=False)])
    if len(terms(said) - terms(" ".join(known))) > thresholds.FORMULA_WORDS:
        yield "a sentence with a formula may say only what is computed"


def _in_its_units(
    said: str, after: str, arithmetic: Arithmetic, operands: Mapping[Decimal, Operand]
) -> Iterator[str]:
    """The problems with one formula's signs, currencies and scale. The words `after` it give its unit."""
    numbers = arithmetic.numbers
    own = {n: operands[n] for n in numbers if n in operands}
    certain = {n: operand for n, operand in own.items() if n not in CONSTANTS} or own  # a 2 may be a count
    for number, operand in own.items():
        if operand.value < 0 and number not in arithmetic.negated and needs_its_sign(said, operand.row):
            yield f"the source gives “{operand.text}”, which a formula must write as -{number}"
    if len({sign for operand in certain.values() for sign in re.findall("[$€£¥]", operand.text)}) > 1:
        yield "its figures are in two currencies"
    if after.lstrip().startswith("%") and 100 not in numbers and arithmetic.divisors & certain.keys():
        yield "a quotient is a percentage only when it is multiplied by 100"
    if (
        certain
        and all(o.power for o in certain.values())
        and not CONVERSIONS.intersection(numbers) - own.keys()
    ):
        full = (
            arithmetic.value([n.scaleb(known[n].power) if n in known else n for n in numbers])
            for known in (certain, own)
        )
        if arithmetic.value() * 10 ** power_in(after) not in full:
            scales = dict.fromkeys(
                _SCALES.get(operand.power, "another scale") for operand in certain.values()
            )
            yield f"the source gives its figures in {' and '.join(scales)}"

"""Which rows and columns of a table of named figures a question means, as far as its words show."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal

from research_engine.checking.quantities import MONTHS, quantities
from research_engine.records import Condition
from research_engine.retrieval.rows import scale_word
from research_engine.retrieval.words import terms
from research_engine.tables.grid import Grid
from research_engine.tables.statement import year_of

SAME_NAME = 0.6  # difflib's ratio, from which the model meant a name
_YEAR = re.compile(r"(?<![\d.$])(?:19|20)\d\d(?!\d)|\bFY? ?\d\d\b")
_ASIDE = re.compile(r"\([^()]*\)|[¹²³⁰-⁹]")
_DERIVED = re.compile(r"%|percent|change|increase|variance", re.I)
_SCALES = {"thousand": 3, "million": 6, "billion": 9}
_BOUNDS = {
    ">": "above over more greater exceed exceeded exceeds exceeding higher larger positive",
    "<": "below under less fewer lower smaller negative",
    ">=": "least",
    "<=": "most",
}
# Words for the operation and the period, which name no row.
PLAIN = terms(
    """average mean sum change increase decrease difference percentage percent proportion ratio share growth
    grow rise fall drop amount value number figure year fiscal fy period end ended respectively respective
    compared highest lowest largest smallest higher lower larger smaller more less most least greater table
    usd million thousand billion made up given provide information calculated across annual"""
)


def years_in(question: str) -> list[int]:
    return list(dict.fromkeys(year_of(year[0]) for year in _YEAR.finditer(question)))


def words_of(question: str) -> frozenset[str]:
    return terms(re.sub(r"\bFY(?=\d)", "FY ", question))


def likeness(name: str, asked: frozenset[str]) -> float:
    """The words that a name shares with a question. Of two that share as many, the shorter is meant."""
    own, shared = terms(_ASIDE.sub("", name)), terms(name) & asked
    return (len(shared) - 0.6 * len(shared & PLAIN)) * (1 + 1 / (1 + len(own - asked)))


def spelled_out(names: Sequence[str], asked: frozenset[str], most: int) -> list[str]:
    """The names whose words are all in the question, each for words of its own."""
    found, left = list[str](), asked
    for name in sorted(names, key=lambda name: -likeness(name, asked)):
        own = terms(_ASIDE.sub("", name.rpartition(" › ")[2]))
        if own and own <= asked and (terms(name) & left) - (PLAIN | terms("total") if found else frozenset()):
            found.append(name)
            left -= terms(name)
    return found[:most]


def in_order_asked(names: Sequence[str], question: str) -> tuple[str, ...]:
    words = [terms(word) for word in question.split()]
    holders = Counter(term for name in set(names) for term in terms(name))

    def place(name: str) -> int:
        own = {term for term in terms(name) if holders[term] == 1}
        return next((at for at, word in enumerate(words) if word & own), len(words))

    return tuple(sorted(names, key=place))


def has_rivals(name: str, names: Sequence[str], asked: frozenset[str]) -> bool:
    """Whether another name fits as well, or has words of the question that this one lacks."""
    shared, fit = terms(name) & asked, likeness(name, asked)
    return any(
        likeness(other, asked) >= fit or (terms(other) & asked) - PLAIN > shared
        for other in names
        if other != name
    )


def column_choices(grid: Grid, question: str, asked: frozenset[str], *, spanning: bool) -> list[list[str]]:
    """For each column that is meant, those that fit equally. None, if the table lacks an asked year."""
    measures, years = [grid.columns[column] for column in grid.measures], years_in(question)
    dated = [name for name in measures if year_of(name)]
    if not dated:
        named = [name for name in measures if likeness(name, asked) >= 0.4]
        return [[name] for name in spelled_out(measures, asked, 3)] or [_best(named or measures, asked)]
    known = sorted({year_of(name) for name in dated}, reverse=True)
    if not set(years).issubset(known):
        return []
    if spanning and len(years) == 2 and not re.search(r"\d,? (?:and|&) (?:\w+ ){0,2}(?:FY)?\d", question):
        years = [year for year in known[::-1] if min(years) <= year <= max(years)]
    return [_best([name for name in dated if year_of(name) == year], asked) for year in years or known]


def _best(names: Sequence[str], asked: frozenset[str]) -> list[str]:
    """An amount goes before a change or a percentage that stands beside it."""
    shared = {name: (len(terms(name) & asked - PLAIN), not _DERIVED.search(name)) for name in names}
    best = max(shared.values(), default=None)
    return [name for name in names if shared[name] == best]


def bound_in(question: str, column: str, grid: Grid) -> tuple[Condition, str] | None:
    """As in "over 5 million", in the table's own scale; and the words that give the number."""
    bare = _YEAR.sub("", question)
    for quantity in quantities(bare):
        before = re.findall(r"\w+", bare[: bare.index(quantity.text)][-200:].lower())[::-1][:4]
        test = next((t for word in before for t, cues in _BOUNDS.items() if word in cues.split()), None)
        if (
            test
            and isinstance(quantity.value, Decimal)
            and (digits := re.search(r"\d[\d,.]*(?<=\d)", quantity.text))
        ):
            scaled = quantity.text[digits.end() :].strip().lower() in _SCALES
            return Condition(
                column, test, _in_scale(quantity.value, digits[0], grid) if scaled else digits[0]
            ), quantity.text
    return None


def _in_scale(value: Decimal, digits: str, grid: Grid) -> str:
    """A table that states no scale has the question's, unless its figures are that large as they stand."""
    if stated := _SCALES.get(scale_word(grid.unit)):
        return f"{value.scaleb(-stated).normalize():,f}"
    known = (grid.figure(row.cells[column]) for row in grid.rows[:400] for column in grid.measures)
    return f"{value:,f}" if any(figure and 10 * figure.value >= value for figure in known) else digits


def unexplained(grid: Grid, asked: frozenset[str], names: Sequence[str]) -> frozenset[str]:
    """The question's words that neither these names nor what stands above the table account for."""
    passage = grid.rows[0].passage
    around = [grid.caption, grid.document.title, *passage.headings, *grid.columns[:1], "total"]
    groups = [grid.names[name].group for name in names if name in grid.names]
    left = (
        asked
        - PLAIN
        - (terms(" ".join(MONTHS)) if "date" in grid.kinds else frozenset())
        - terms(" ".join([*names, *around, *groups]))
    )
    return frozenset(term for term in left if not term[0].isdigit())


def how_many(question: str) -> int:
    """As in "the three largest"."""
    counts = (q.value for q in quantities(question) if not (q.idiom or q.unit or isinstance(q.value, str)))
    return next(
        (int(count) for count in counts if int(count) in range(2, 25) and f"{count}," not in question), 1
    )


def closest(said: str, names: Mapping[str, str]) -> str:
    """The name that the model meant, if any. Each comes with the spelling that it was shown in."""

    def closeness(name: str) -> float:
        spellings = {name.lower(), names[name].lower(), name.rpartition(" › ")[2].lower()}
        ratio = max(difflib.SequenceMatcher(None, said.lower(), known).ratio() for known in spellings)
        numbers = {term for term in terms(said) if term[0].isdigit()}
        holds = bool(terms(said)) and terms(said) <= terms(name)
        return (ratio + holds * SAME_NAME) * (numbers <= terms(name))

    best = max(names, key=closeness)
    return best if closeness(best) >= SAME_NAME and said.lower().strip(" .") != "none" else ""

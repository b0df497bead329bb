"""Pair each figure of a claim with the source's: the same, rounded or converted, and under the same bound."""

import functools
import itertools
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from research_engine.checking.quantities import Quantity, quantities
from research_engine.core import thresholds
from research_engine.retrieval.language import detect
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import terms

_DECIMAL_COMMA = frozenset(["de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr", "ru", "uk", "el"])
_UNCONVERTED = ("%", "$", "€", "£", "¥", "bc", "degC", "degF", None)  # a rise of 2 °C is not 35.6 °F
_TIMES = ("min", "hour", "day", "week", "month", "year", "decennium", "century")
# A claim can keep a bound in other words, as in "the limit is 90 days".
_KEEPS_A_BOUND = {
    "at most": re.compile(
        r"\b(?:max|limit|cap|ceiling|within|most|until|can\b|could|may\b|allow|reach)", re.I
    ),
    "at least": re.compile(
        r"\b(?:min|threshold|least|exceed|surpass|top|beyond|pas[st]|must|need|requir)|\+", re.I
    ),
}
_LEANS_AWAY = {"at least": ("nearly", "almost", "just under"), "at most": ("just over",)}
_NEXT_WORDS = re.compile(r"(?: [^\W\d]+){1,4}")
_IN_A_LIST = re.compile(r",? (?:and )?")


def figures_in(text: str) -> list[Quantity]:
    return quantities(text, decimal_comma=detect(text) in _DECIMAL_COMMA)


def wrong_figure(claim: str, evidence: Sequence[str]) -> str | None:
    stated, known = figures_in(claim), [figure for text in evidence for figure in figures_in(text)]
    for figure in (figure for figure in stated if not figure.idiom):
        if not (sources := sources_of(figure, known)):
            unused = {k.phrase for k in known if _is_alike(figure, k) and not sources_of(k, stated)}
            if len(unused) == 1:
                return f"the source says “{unused.pop()}”, not “{figure.phrase}”"
            return f"the evidence does not give “{figure.text}”"
        if not any(_keeps_bound(figure, source, claim) for source in sources):
            return f"the source says “{sources[0].phrase}”, not “{figure.phrase}”"
    whole = " \n".join(evidence)
    return _counts_another_thing(claim, whole) or _out_of_order(stated, whole)


def _counts_another_thing(claim: str, evidence: str) -> str | None:
    """As "40 lorries" does where the source has 40 vans and 12 lorries."""
    known = [k for k in figures_in(evidence) if not (k.idiom or k.is_year or k.unit)]
    for figure in (f for f in figures_in(claim) if not (f.idiom or f.is_year or f.unit)):
        thing, sources = _counted(figure, claim)[:1], sources_of(figure, known)
        things = [terms(" ".join(_counted(source, evidence))) for source in sources]
        if thing and things and all(own and not terms(thing[0]) <= own for own in things):
            for rival in known:
                if terms(" ".join(_counted(rival, evidence)[:1])) == terms(thing[0]):
                    said = " ".join([sources[0].text, *_counted(sources[0], evidence)[:1]])
                    return f"the source says “{said}”, and “{rival.text} {thing[0]}”"
    return None


def _counted(figure: Quantity, text: str) -> list[str]:
    following = _NEXT_WORDS.match(text, figure.end)
    return list(itertools.takewhile(terms, following[0].split() if following else ()))


def _out_of_order(stated: Sequence[Quantity], evidence: str) -> str | None:
    """Where two lists go together "respectively", a claim must take the same place in each."""
    for sentence in (s for s in split_sentences(evidence) if "respectively" in s):
        lists: list[list[Quantity]] = []
        for figure in figures_in(sentence):
            last = lists[-1][-1] if lists else None
            goes_on = (
                last and _is_alike(last, figure) and _IN_A_LIST.fullmatch(sentence, last.end, figure.start)
            )
            lists.append([*(lists.pop() if goes_on else ()), figure])
        used = [
            (row, [at for at, k in enumerate(row) if any(sources_of(f, [k]) for f in stated)])
            for row in lists
        ]
        for (years, when), (values, which) in itertools.permutations(used, 2):
            paired = years[0].is_year and len(years) == len(values) and len(when) == len(which) == 1
            if paired and when != which and not values[0].is_year:
                return f"the source gives “{values[when[0]].text}” for “{years[when[0]].text}”"
    return None


def in_figures_of(claim: str, evidence: Sequence[str]) -> str:
    """The claim with its figures as the source puts them, since an entailment model does no arithmetic."""
    known = [figure for text in evidence for figure in figures_in(text)]
    for figure in reversed(figures_in(claim)):
        sources = [] if figure.idiom else sources_of(figure, known)
        kept = (source for source in sources if _keeps_bound(figure, source, claim))
        if source := max(kept, key=lambda source: source.unit == figure.unit, default=None):
            claim = claim[: figure.start] + _restated(figure, source) + claim[figure.end :]
    return claim


def _restated(figure: Quantity, source: Quantity) -> str:
    """Only the spelling changes. A unit or a bound that the source lacks stays, for the model to see."""
    if figure.is_backed_by(source) and figure.power == source.power:
        return figure.phrase
    text = source.text
    if figure.unit and not source.unit:
        text = figure.unit + text if figure.text.startswith(figure.unit) else f"{text} {figure.unit}"
    loosened = figure.bound in ("at most", "at least") and _is_loosened(figure, source)
    return text if loosened else figure.phrase.replace(figure.text, text)


def without_bounds(text: str) -> str:
    """The "no" of "no more than 5" negates nothing."""
    for figure in reversed(figures_in(text)):
        text = text[: figure.start] + figure.text + text[figure.end :]
    return text


def sources_of(figure: Quantity, known: Sequence[Quantity]) -> list[Quantity]:
    """Those that give it exactly, or else those that it restates."""
    return [k for k in known if figure.is_backed_by(k)] or [k for k in known if _restates(figure, k)]


def _is_alike(one: Quantity, other: Quantity) -> bool:
    return one.unit == other.unit and one.is_year == other.is_year and not other.idiom


def _restates(figure: Quantity, source: Quantity) -> bool:
    if isinstance(figure.value, str) or figure.is_year or source.is_year or source.idiom:
        return False
    given, actual = float(figure.value), _in_unit_of(figure, source)
    if not math.isfinite(off := abs(given - actual)):
        return False
    if figure.bound in ("at most", "at least"):
        return math.isclose(given, actual) or _is_loosened(figure, source)
    if figure.bound == "about":
        return off <= min(_last_place(figure.value) / 2, thresholds.ROUNDING * abs(actual))
    converted = figure.unit != source.unit and None not in (figure.unit, source.unit)
    decimals = re.search(r"\d[.,](\d\d?)(?!\d)|\d\.(\d+)", figure.text)
    place = 10.0 ** (figure.power - (len(decimals[1] or decimals[2]) if decimals else 0))
    # Unannounced, rounding is for amounts alone, and keeps two digits: 3.1 may be a version.
    rounds = (converted or figure.power or (decimals and figure.unit)) and abs(given) >= 10 * place
    return off <= place / 2 if rounds else converted and math.isclose(given, actual, rel_tol=1e-3)


def _is_loosened(figure: Quantity, source: Quantity) -> bool:
    """As 157 is to "more than 150". A figure that is a limit already must stay as it is."""
    if isinstance(figure.value, str) or isinstance(source.value, str) or source.bound not in (None, "about"):
        return False
    given, actual = float(figure.value), _in_unit_of(figure, source)
    digits = [len(value.normalize().as_tuple().digits) for value in (figure.value, source.value)]
    slack = (given - actual) * (1 if figure.bound == "at most" else -1)
    return digits[0] < digits[1] and 0 < slack <= thresholds.ROUNDING * abs(actual)


def _last_place(value: Decimal) -> float:
    return 10.0 ** int(value.normalize().as_tuple().exponent)


def _in_unit_of(figure: Quantity, source: Quantity) -> float:
    if isinstance(source.value, str):
        return math.nan
    same = figure.unit == source.unit or None in (figure.unit, source.unit)
    return float(source.value) * (1 if same else _factor(source.unit, figure.unit))


def _keeps_bound(figure: Quantity, source: Quantity, claim: str) -> bool:
    if source.bound is None or source.bound == "about" or figure.bound == source.bound:
        beyond = figure.bound in ("at most", "at least") and not _may_be_no_bound(figure)
        # "More than 90" misstates 90, though "at least 90" does not.
        return not (beyond and not source.bound and figure.value == source.value and _is_strict(figure))
    if figure.bound in ("at most", "at least") or figure.phrase.lower().startswith(_LEANS_AWAY[source.bound]):
        return False
    return (
        figure.bound == "about"
        or detect(claim) != "en"
        or _may_be_no_bound(source)
        or bool(_KEEPS_A_BOUND[source.bound].search(claim))
    )


def _is_strict(figure: Quantity) -> bool:
    return figure.phrase.lower().startswith(("more than", "less than", "fewer than"))


def _may_be_no_bound(figure: Quantity) -> bool:
    """As in "paid over five years" and "under two laws"."""
    small = isinstance(figure.value, Decimal) and figure.value < 10 and not figure.unit
    return figure.phrase.lower().startswith(("over ", "under ")) and (small or figure.unit in _TIMES)


@functools.cache
def _factor(unit: str | None, wanted: str | None) -> float:
    if any(name is None or name.partition("*")[0] in _UNCONVERTED for name in (unit, wanted)):
        return math.nan
    one = _registry().Quantity(1, unit)
    return float(one.to(wanted).magnitude) if one.is_compatible_with(wanted) else math.nan


@functools.cache
def _registry() -> Any:
    import pint  # it takes half a second

    registry: Any = pint.UnitRegistry()
    registry.define("decennium = 10 * year")  # its `decade` is a factor of ten
    return registry

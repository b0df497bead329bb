"""Recompute "A is older than B" and its like from the numbers in the evidence."""

import re
from collections.abc import Sequence
from decimal import Decimal

from research_engine.checking.quantities import quantities
from research_engine.core.records import Passage
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import names, terms

_EARLIER, _LATER = ("older", "earlier", "before"), ("younger", "newer", "later", "after")
_MORE = ("more", "larger", "bigger", "higher", "longer", "taller", "greater", "heavier", "deeper", "wider")
_LESS = ("fewer", "less", "smaller", "lower", "shorter", "lighter")
_MEASURED = {
    "longer": "long length lasted runs",
    "taller": "tall high height",
    "wider": "wide width",
    "deeper": "deep depth",
    "heavier": "weighs weight mass",
}
MOST_FACTS = 20
_COMPARISON = re.compile(
    rf"(?P<left>.+?) (?:(?P<word>{'|'.join((*_EARLIER[:2], *_LATER[:3], *_MORE, *_LESS))}) "
    r"(?P<what>\w+ )?than"
    r"|(?:was|were) (?P<event>\w+) (?P<order>before|after)) (?P<right>\D.*)"
)


def recompute(claim: str, evidence: Sequence[Passage]) -> tuple[bool, tuple[Passage, Passage]] | None:
    """Whether a comparison of two named things holds, and the two facts. None if it cannot be worked out."""
    match = _COMPARISON.match(claim)
    if match is None or re.search(r"[,;] | (?:and|but|because|while) ", claim):  # it says more than that
        return None
    if re.search(r"\b(?:not|never)\b|n't|\d (?:\w+ )?(?:\w+er|more|less) ", claim):
        return None
    word = match["word"] or match["order"]
    by_year = word in _EARLIER + _LATER
    about = match["event"] or _MEASURED.get(word, "")
    evidence = [passage for passage in evidence if not about or terms(about) & terms(with_context(passage))]
    sides = [_facts(match[side], match["what"] or "", evidence, by_year) for side in ("left", "right")]
    pairs = [(a, b) for a in sides[0] for b in sides[1] if a[2] != b[2] and a[1] == b[1]]
    outcomes = {a[0] < b[0] if word in _EARLIER + _LESS else a[0] > b[0] for a, b in pairs if a[0] != b[0]}
    if len(outcomes) != 1 or any(a[0] == b[0] for a, b in pairs):
        return None
    return outcomes.pop(), (pairs[0][0][2], pairs[0][1][2])


def _facts(
    side: str, what: str, evidence: Sequence[Passage], by_year: bool
) -> list[tuple[Decimal, str | None, Passage]]:
    """The numbers that the evidence gives for the thing named on one side; of years, the earliest."""
    named = terms(next(iter(names(f"so {side}")), ""))
    facts = [
        (quantity.value, quantity.unit, passage)
        for passage in evidence
        if named and named | terms(what) <= terms(with_context(passage))
        for quantity in quantities(passage.quote)
        if isinstance(quantity.value, Decimal)
        and not quantity.idiom
        and by_year == quantity.is_year
        and (by_year or quantity.unit or what)
    ]
    return sorted(facts, key=lambda fact: fact[0])[:1] if by_year else facts[:MOST_FACTS]

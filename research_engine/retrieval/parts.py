"""A numbered part of a source, such as section 2 or page 5: as a message names it, and where it is."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.core.records import Passage

_CARDINALS = "one two three four five six seven eight nine ten eleven twelve".split()
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
_ROMAN = "I II III IV V VI VII VIII IX X XI XII".split()
_UNITS = "section|part|chapter|clause|article|item|paragraph|page|slide|§"
_NAMED = re.compile(
    rf"(?<!\w)({_UNITS}) ?#?(\d{{1,4}}[a-z]?(?:\.\d{{1,3}}){{0,4}}|{'|'.join(_CARDINALS)}"
    r"|(?-i:(?!I [a-z](?!ay\b))[IVX]{1,4}))\b"
    rf"|\b({'|'.join(_ORDINALS)}|last|\d\d?(?:st|nd|rd|th)) ({_UNITS})\b",
    re.I,
)
_NUMBERED = re.compile(
    rf"(?:({_UNITS}) ?)?(\d{{1,3}}[a-z]?(?:\.\d{{1,3}})*|[IVX]{{1,4}})(?:[.:)] |\.?$| (?=[A-Z(–—-]))", re.I
)


@dataclass(frozen=True)
class Part:
    unit: str
    number: str  # "2", "2.1" or "last"

    def __str__(self) -> str:
        return f"{self.unit} {self.number}"

    def among(self, count: int) -> int | None:
        """Its position among so many parts that have no numbers of their own."""
        place = count if self.number == "last" else int(self.number) if self.number.isdecimal() else 0
        return place - 1 if 0 < place <= count else None


def part_in(message: str) -> Part | None:
    if not (found := _NAMED.search(message)):
        return None
    number = re.sub(r"(?<=\d)(?:st|nd|rd|th)$", "", found[2] or found[3])
    return Part((found[1] or found[4]).lower(), _in_digits(number))


def _in_digits(number: str) -> str:
    spelled = (
        words.index(w) + 1
        for words in (_CARDINALS, _ORDINALS, _ROMAN)
        for w in words
        if w.lower() == number.lower()
    )
    return str(next(spelled, number.lower()))


def passages_in(part: Part, passages: Sequence[Passage], sections: Sequence[list[Passage]]) -> list[Passage]:
    """By the source's own numbers, in its headings or else paragraphs. With none, its `sections` count."""
    if part.unit in ("page", "slide"):
        return [p for p in passages if str(part) in (f"page {p.document.page_at(p.start)}", _place_name(p))]
    numbered = False
    for own_unit in (True, False):
        headed = [(p, [n for h in p.headings if (n := _number(h, part.unit, own_unit))]) for p in passages]
        numbered = numbered or any(numbers for _, numbers in headed)
        if found := [p for p, numbers in headed if any(_is_within(n, part) for n in numbers)]:
            return found
    current, found = "", []
    for passage in passages:
        line = passage.document.text.rfind("\n", max(0, passage.start - 8), passage.start) + 1
        opening = passage.document.text[line : line + 40].lstrip(" *") if passage.start - line < 8 else ""
        current = _number(opening, part.unit, own_unit=False) or current
        if _is_within(current, part):
            found.append(passage)
        elif found:
            break
    if found and (not numbered and (len(sections) < 3 or part.unit != "section" or "." in part.number)):
        return found
    place = None if numbered and part.number != "last" else part.among(len(sections))
    return found if place is None else sections[place]


def _place_name(passage: Passage) -> str:
    """Without the row, which `Document.place_at` would count up to for each passage."""
    places = passage.document.places
    after = bisect.bisect_right(places, passage.start, key=lambda place: place.start)
    return places[after - 1].name if after else ""


def _number(opening: str, unit: str, own_unit: bool) -> str:
    found = _NUMBERED.match(opening)
    return _in_digits(found[2]) if found and (not own_unit or (found[1] or "").lower() == unit) else ""


def _is_within(number: str, part: Part) -> bool:
    return f"{number}.".startswith(f"{part.number}.")

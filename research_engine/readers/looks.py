"""Where the look of text changes its meaning: struck out, raised, in the Symbol font, or numbered."""

import itertools
import re
import string
from collections.abc import Iterable
from typing import Literal

from research_engine.readers.paging import PAGE_BREAK

Look = Literal["", "struck", "raised", "lowered", "symbol"]

LOOK_TAGS: dict[str, Look] = {"sup": "raised", "sub": "lowered"}  # of HTML
LOOK_TAGS |= dict.fromkeys(("del", "s", "strike"), "struck")
STRUCK = "struck-out text was left out"
COMMENTED = "comments in its margin were left out"
HIDDEN = "hidden text was left out"
STYLED_AWAY = "data-styled-away"  # marks an element that a stylesheet hides
SUPERSCRIPT = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
SUBSCRIPT = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# As in 1st, or a note's mark.
_SPELLING = re.compile(r"st|nd|rd|th|[eèo]|[eè]r|[eè]?re|[eè]?me|TM|SM|\W*|\[.*\]", re.S)
_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        "m cm d cd c xc l xl x ix v iv i".split(),
        strict=True,
    )
)


def written(runs: Iterable[tuple[Look, str]], notes: set[str]) -> str:
    parts = [""]
    for look, group in itertools.groupby(runs, lambda run: run[0]):
        parts.append(shown(look, "".join(text for _, text in group), parts[-1], notes))
    return "".join(parts)


def shown(look: Look, text: str, before: str, notes: set[str]) -> str:
    """Struck words are dropped rather than marked, since a marked figure could still back a claim."""
    if not (look and text.strip()):
        return text
    if look == "struck":
        notes.add(STRUCK)
        return " " * bool(re.search(r"\s", text)) + PAGE_BREAK * text.count(PAGE_BREAK)
    if look == "symbol":
        return from_symbol_font(text)
    if look == "lowered":  # CO2 is searched for as that, but 101₂ is not 1012
        return text.translate(SUBSCRIPT) if before[-1:].isdigit() else text
    return text.replace(text.strip(), raised(text.strip()), 1)


def box(ticked: bool) -> str:
    """A model overlooks an empty box, and takes the words beside it for a fact."""
    return "☒" if ticked else "☐ (not ticked)"


def from_symbol_font(text: str, font: str = "Symbol") -> str:
    """That font draws an `m` as μ, so 5 μg would become 5 mg. Its signs may be stored from U+F000 on."""
    from mammoth.docx.dingbats import dingbats

    text = text.replace("\xa0", " ")  # a fixed space is shown as one, not as the font's euro sign
    codes = (ord(sign) - 0xF000 * ("\uf020" <= sign <= "\uf0ff") for sign in text)
    return "".join(chr(dingbats.get((font, code), code)) for code in codes)


def is_symbol_font(name: str | None) -> bool:
    return (name or "").strip("'\" ").lower() == "symbol"


def raised(text: str) -> str:
    """Or 10² would become 102."""
    if re.fullmatch(r"[-−–+]?\d+[-+]?(?:, ?\d+)*", text) and text.isascii() | (text[0] in "−–"):
        return text.translate(SUPERSCRIPT)
    if _SPELLING.fullmatch(text):
        return text
    return f"^{text}" if len(text) == 1 else f"^({text})"


def numeral(number: int, like: str) -> str:
    """In the style of `a`, `A`, `i` or `I`; else in digits."""
    if like not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    if like in "aA":
        text = string.ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26)
    else:
        text = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if like.isupper() else text

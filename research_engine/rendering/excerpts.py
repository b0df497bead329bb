"""A quote as it stands in its saved source, and the way to the original."""

import re
import urllib.parse
from dataclasses import dataclass

from research_engine.core.addresses import is_url
from research_engine.core.records import Source, around
from research_engine.rendering.printed import Box


@dataclass(frozen=True)
class Printed:
    """The page of a PDF that the run folder holds, and the quote's boxes in its pixels."""

    picture: str
    width: int
    height: int
    marks: list[Box]


@dataclass(frozen=True)
class Excerpt:
    before: str
    quote: str
    after: str
    original: str | None  # a link that opens at the quote, where browsers can do that
    printed: Printed | None = None


def excerpt(source: Source, text: str, start: int, end: int, page: int | None, reach: int) -> Excerpt:
    """With up to `reach` characters on each side."""
    before, after = around(text, start, end, reach)
    return Excerpt(before, text[start:end], after, link_to(source.location, text[start:end], page))


def link_to(location: str, quote: str, page: int | None) -> str | None:
    return location + (f"#page={page}" if page else _text_fragment(quote)) if is_url(location) else None


def _text_fragment(quote: str) -> str:
    """A browser matches whole words within one element, and knows nothing of our cells and raised digits."""
    words = max(re.split(r"\||\n|(?<!\S)\S*[\^⁰¹²³⁴-⁻₀-₉]\S*", quote[:2000]), key=len).split()
    ends = [words] if len(words) <= 10 else [words[:5], words[-5:]]
    return "#:~:text=" + ",".join(
        urllib.parse.quote(" ".join(end), safe="").replace("-", "%2D") for end in ends
    )

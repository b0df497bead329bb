"""A quote as it stands in its saved source, and the way to the original."""

import urllib.parse
from dataclasses import dataclass

from research_engine.records import Source
from research_engine.sources.addresses import is_url


@dataclass(frozen=True)
class Excerpt:
    before: str
    quote: str
    after: str
    original: str | None  # a link that opens at the quote, where browsers can do that


def excerpt(source: Source, text: str, start: int, end: int, page: int | None, reach: int) -> Excerpt:
    """With up to `reach` characters on each side."""
    before = "…" * (start > reach) + text[max(0, start - reach) : start]
    after = text[end : end + reach] + "…" * (end + reach < len(text))
    quote, original = text[start:end], None
    if is_url(source.location):
        opening = urllib.parse.quote(" ".join(quote.split()[:6]), safe="").replace("-", "%2D")
        original = source.location + (f"#page={page}" if page else f"#:~:text={opening}")
    return Excerpt(before, quote, after, original)

"""The pages of a word processor's document, from the marks where it last broke them."""

import re

from research_engine.readers.extract import Extract, first_heading, joined, year_heading

PAGE_BREAK = "\ue0ff"
PAGE_CHARS = 3500  # no more fit on a page


def paged(written: str, *, drawn: bool) -> Extract:
    """Unless the breaks were `drawn` by the program, they count only if no page could overflow."""
    pages = re.sub(rf"^((?:#+|-) )?{PAGE_BREAK}(?:\n\n)?", rf"{PAGE_BREAK}\1", written, flags=re.M).split(
        PAGE_BREAK
    )
    text, starts = joined(pages)
    known = drawn or (len(pages) > 1 and max(map(len, pages)) <= PAGE_CHARS)
    return Extract(text, first_heading(text), starts if known else (), year=year_heading(text))

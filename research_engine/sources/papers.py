"""A paper is its full text, with what its landing page and the search say of it."""

import dataclasses
from collections.abc import Awaitable, Callable

from research_engine.core.addresses import linked
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, Lead

FULL_TEXT_CHARS = 12_000  # a landing page has less


async def with_full_text(
    page: Document | UnreadableError, lead: Lead, read: Callable[[str], Awaitable[Document]]
) -> Document:
    """`page` is what the lead's own address gave. A publisher may refuse it while the PDF is open."""
    landing = page if isinstance(page, Document) else None
    link = (landing and landing.full_text) or lead.full_text
    paper = None
    if link and not (landing and (landing.pages or len(landing.text) > FULL_TEXT_CHARS)):
        try:
            if not (paper := await read(linked((landing or lead).location, link))).pages:
                raise UnreadableError("the site sent a page in its place, as a paywall does")
        except UnreadableError as error:
            note, paper = f"only its landing page was read, not its PDF: {error}", None
            landing = landing and dataclasses.replace(landing, notes=(*landing.notes, note))
    if (document := paper or landing) is None:
        assert isinstance(page, UnreadableError)
        raise page
    # A PDF's own properties are often those of its template.
    html = [landing] if landing and not landing.pages else []
    sayers: list[Document | Lead] = [*html, *[lead] * bool(lead.authors or lead.doi), document]
    stated = {
        name: next(filter(None, (getattr(sayer, name) for sayer in sayers)), getattr(document, name))
        for name in ("title", "authors", "doi", "venue", "date")
    }
    year = next(filter(None, (s.year if isinstance(s, Document) else _year(s) for s in sayers)), None)
    return dataclasses.replace(document, year=year, **stated)


def _year(lead: Lead) -> int | None:
    return int(lead.date[:4]) if lead.date and lead.date[:4].isdecimal() else None

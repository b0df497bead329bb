"""A paper is its full text, with what its landing page and the search say of it."""

import contextlib
import dataclasses
import re
from collections.abc import Awaitable, Callable

from research_engine.core.addresses import linked
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, Lead
from research_engine.sources.walls import is_thin

Read = Callable[[str], Awaitable[Document]]

FULL_TEXT_CHARS = 12_000  # a landing page has less


async def with_full_text(page: Document | UnreadableError, lead: Lead, read: Read) -> Document:
    """`page` is what the lead's own address gave. A publisher may refuse it while the PDF is open."""
    landing = page if isinstance(page, Document) else None
    paper = None
    if not (landing and (landing.pages or len(landing.text) > FULL_TEXT_CHARS)):
        paper, why = await _full_text(landing, lead, read)
        if landing and why:
            note = f"only its landing page was read, not its PDF: {why}"
            landing = dataclasses.replace(landing, notes=(*landing.notes, note))
    if (document := paper or landing) is None:
        assert isinstance(page, UnreadableError)
        raise page
    # A PDF's own properties are often those of its template.
    html = [landing] if landing and not landing.pages else []
    records: list[Document | Lead] = [*html, *[lead] * bool(lead.authors or lead.doi), document]
    stated = {
        name: next(filter(None, (getattr(record, name) for record in records)), getattr(document, name))
        for name in ("title", "authors", "doi", "venue", "date")
    }
    year = next(filter(None, (s.year if isinstance(s, Document) else _year(s) for s in records)), None)
    return dataclasses.replace(document, year=year, **stated)


async def _full_text(landing: Document | None, lead: Lead, read: Read) -> tuple[Document | None, str]:
    """From the publisher's link, or else the search's, which may be an open copy. Or why there is none."""
    why = ""
    if landing and landing.full_text:
        try:
            paper = await read(linked(landing.location, landing.full_text))
            if paper.pages or len(paper.text) > FULL_TEXT_CHARS:
                return paper, ""
            why = "the site sent a page in its place, as a paywall does"
        except UnreadableError as error:
            why = str(error)
    if not lead.full_text or lead.full_text in (lead.location, landing and landing.full_text):
        return None, why
    try:
        paper = await read(linked(lead.location, lead.full_text))
    except UnreadableError as error:
        return None, why or str(error)
    if paper.full_text and len(paper.text) <= FULL_TEXT_CHARS:  # a repository's own landing page
        with contextlib.suppress(UnreadableError):
            if (deposited := await read(linked(paper.location, paper.full_text))).pages:
                return deposited, ""
    if paper.pages or len(paper.text) > FULL_TEXT_CHARS:
        return paper, ""
    # An index's link is to the open text in any form, so a short page counts if it says far more than the
    # landing page. With none to measure by, it must at least name the paper.
    if landing and len(paper.text) > 2 * len(landing.text) and not is_thin(paper.text):
        return paper, ""
    if not landing and _names_it(paper, lead) and not is_thin(paper.text):
        note = "only a short page was read, which may not be its full text"
        return dataclasses.replace(paper, notes=(*paper.notes, note)), ""
    return None, why


def _names_it(page: Document, lead: Lead) -> bool:
    title, said = (
        " ".join(re.findall(r"\w+", text.casefold())) for text in (lead.title, f"{page.title} {page.text}")
    )
    return bool(page.doi or page.full_text or (title and title in said))


def _year(lead: Lead) -> int | None:
    return int(lead.date[:4]) if lead.date and lead.date[:4].isdecimal() else None

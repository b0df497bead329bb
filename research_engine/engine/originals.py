"""The cited pages of PDFs, drawn for the run folder, so that a quote can be seen in print."""

import contextlib
from collections import defaultdict
from pathlib import Path

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, PrintedPage
from research_engine.core.settings import Settings
from research_engine.flow.draft import Draft
from research_engine.rendering.printed import marks
from research_engine.sources.files import file_bytes
from research_engine.sources.guard import print_guarded
from research_engine.sources.pages import Pages

MOST_PAGES = 60


def cited_pages(draft: Draft, pages: Pages, settings: Settings) -> dict[Document, list[PrintedPage]]:
    quotes: defaultdict[tuple[Document, int], list[str]] = defaultdict(list)
    for passage in (p for finding in draft.findings if finding.published for p in finding.evidence):
        if number := passage.document.page_at(passage.start):
            quotes[passage.document, number].append(passage.quote)
    wanted, printed = list(quotes)[:MOST_PAGES], {}
    for document in dict.fromkeys(document for document, _ in wanted):
        with contextlib.suppress(UnreadableError):  # the saved text is the evidence; this only adds to it
            body = (
                file_bytes(Path(document.location)) if document.local else pages.original(document.location)
            )
            if body and b"%PDF-" in body[:1024]:
                drawn = print_guarded(body, [n for d, n in wanted if d is document], settings)
                printed[document] = [page for page in drawn if _shows(page, quotes[document, page.number])]
    return printed


def _shows(page: PrintedPage, quotes: list[str]) -> bool:
    """The file may have changed since it was read. A scan has no words to tell by."""
    return len(page.words) < 20 or any(marks(quote, page.words) for quote in quotes)

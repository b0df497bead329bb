"""What every origin of sources offers."""

import asyncio
import html
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable
from urllib.parse import unquote

from research_engine.core.addresses import is_url, page_key, site_of, without_tracking
from research_engine.core.records import Document, Lead, Request, Unread
from research_engine.readers.extract import doi_in, venue_of
from research_engine.readers.text import one_line

_NUMBERS = ("volume", "number", "pages")


@dataclass(frozen=True)
class Query:
    """`language`, `site` and `since` are hints to pass on. We enforce the filters ourselves."""

    text: str
    language: str | None = None
    site: str | None = None
    since: str | None = None
    limit: int = field(default=20, repr=False)  # of leads from an archive
    categories: tuple[str, ...] = field(default=(), repr=False)
    engines: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def within(cls, request: Request, text: str) -> Self:
        """With the request's filters."""
        site = site_of(f"http://{request.sites[0]}") if len(request.sites) == 1 else None
        return cls(
            text, site=site, since=request.since, categories=request.categories, engines=request.engines
        )

    @property
    def with_site(self) -> str:
        return f"{self.text} site:{self.site}" if self.site else self.text


@dataclass(frozen=True)
class Found:
    leads: list[Lead]
    unread: list[Unread] = field(default_factory=list)
    readable: bool = True  # False if the origin holds nothing that could be searched
    warning: str = ""
    documents: int = 0  # how many an archive holds, if it can be surveyed


class Searcher(Protocol):
    name: str
    local: bool  # a query to it never leaves this machine

    async def search(self, query: Query) -> Found:
        """The leads, best first. Raises `ServiceError` if the search itself failed."""


@runtime_checkable
class Archive(Searcher, Protocol):
    """A searcher that also holds the texts that it finds."""

    async def read(self, lead: Lead) -> Document: ...


class Pace:
    """Engines block a client that asks in bursts."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, 0.0

    async def wait(self) -> None:
        start = max(self._next, time.monotonic())
        self._next = start + self._seconds
        await asyncio.sleep(start - time.monotonic())


def web_leads(results: Iterable[dict[str, Any]]) -> list[Lead]:
    """One lead a page, from results in SearXNG's form. Any of their fields may be missing or malformed."""
    leads: dict[str, Lead] = {}
    for result in results:
        said = defaultdict(
            str,
            {k: one_line(str(v)) for k, v in result.items() if isinstance(v, str) or (k in _NUMBERS and v)},
        )
        if is_url(url := said["url"]):
            authors = result["authors"] if isinstance(result.get("authors"), list) else []
            is_paper = bool(authors or said["doi"] or said["journal"]) or said["template"] == "paper.html"
            name = said["journal"] or "arXiv" * (site_of(url) == "arxiv.org")
            lead = Lead(
                without_tracking(url),
                said["title"],
                said["content"],
                _date(said["publishedDate"][:10], of_a_paper=is_paper),
                authors=tuple(one_line(a)[:100] for a in authors[:50] if isinstance(a, str)),
                doi=doi_in(html.unescape(unquote(said["doi"]))),
                venue=venue_of(name, *(said[k] for k in _NUMBERS), conference="proceedings" in said["type"]),
                full_text=said["pdf_url"] or None,
            )
            leads.setdefault(page_key(url), lead)
    return list(leads.values())


def _date(day: str, *, of_a_paper: bool) -> str | None:
    """Scholarly engines fill in a missing month or day with the first, so only the rest is known."""
    return (day.removesuffix("-01").removesuffix("-01") if of_a_paper else day) or None

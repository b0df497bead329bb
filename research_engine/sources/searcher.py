"""What every origin of sources offers."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from research_engine.records import Document, Lead, Unread
from research_engine.sources.addresses import is_url, page_key, without_tracking
from research_engine.sources.readers.text import one_line


@dataclass(frozen=True)
class Query:
    """`language`, `site` and `since` are hints to pass on. We enforce the filters ourselves."""

    text: str
    language: str | None = None
    site: str | None = None
    since: str | None = None
    limit: int = field(default=20, repr=False)  # of leads from an archive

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


def web_leads(rows: list[tuple[object, object, object, object]]) -> list[Lead]:
    """One lead a page, from (url, title, snippet, date) as a search service sent them."""
    leads: dict[str, Lead] = {}
    for url, *fields in rows:
        if isinstance(url, str) and is_url(url := one_line(url)):
            title, snippet, date = (one_line(value) if isinstance(value, str) else "" for value in fields)
            leads.setdefault(page_key(url), Lead(without_tracking(url), title, snippet, date[:10] or None))
    return list(leads.values())

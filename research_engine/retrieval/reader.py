"""Read pages and files whole. One that cannot be read is noted, and the run goes on."""

import asyncio
import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from research_engine.core.addresses import is_url, page_key
from research_engine.core.connections import split_credentials
from research_engine.core.errors import GoneError, UnreadableError
from research_engine.core.events import Events
from research_engine.core.records import Document, Lead, Request, Unread
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.retrieval.index import Index
from research_engine.retrieval.substance import is_word_list
from research_engine.runs.journal import Journal
from research_engine.sources.fetcher import StatusError
from research_engine.sources.files import read_file
from research_engine.sources.filters import exclusion
from research_engine.sources.pages import Pages
from research_engine.sources.searcher import Archive

AT_ONCE = 6
_OUTCOME: TypeAdapter[Document | Unread] = TypeAdapter(Document | Unread)


@dataclass
class Reading:
    """The sources, and how they were come by."""

    index: Index = field(default_factory=Index)
    numbered: list[Document] = field(default_factory=list)  # an earlier run's sources, in its order
    queries: list[str] = field(default_factory=list)
    unread: dict[str, Unread] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    ruled_out: str | None = None  # the note, if the filters left a search with no result
    surveyed: tuple[int, set[str]] | None = None  # a collection's size, and where its relevant documents are


@dataclass
class Reader:
    request: Request
    settings: Settings
    pages: Pages
    archives: Mapping[str, Archive]
    reading: Reading
    journal: Journal
    events: Events
    _tried: set[str] = field(default_factory=set)
    _redirects: dict[str, str] = field(default_factory=dict)  # where each page turned out to be
    _fetched: set[str] = field(default_factory=set)

    def find(self, location: str) -> Document | None:
        return self.reading.index.find(self._redirects.get(page_key(location), location))

    async def read_named(self) -> list[Document]:
        """The files and URLs that the user named."""
        leads = [Lead(str(path), local=True) for path in self.request.files]
        leads += map(Lead, self.request.urls)
        documents = []
        for first in range(0, len(leads), AT_ONCE):
            documents += await self._read_all(leads[first : first + AT_ONCE], typed=True)
        return documents

    async def read(self, leads: Sequence[Lead], wanted: int) -> list[Document]:
        """Read up to `wanted` new leads. The next in line stands in for one that fails or says nothing."""
        documents: list[Document] = []
        waiting = list(leads)
        while waiting and len(documents) < wanted:
            batch: list[Lead] = []
            while waiting and len(batch) < min(AT_ONCE, wanted - len(documents)):
                if self._claim(lead := waiting.pop(0)):
                    batch.append(lead)
            documents += (document for document in await self._read_all(batch) if not is_word_list(document))
        return documents

    async def look_again(self, location: str) -> Document | Unread:
        """An earlier run's source as it is today. It does not join this run's."""
        if (
            (document := self.reading.index.find(location))
            and not document.local
            and document.location == location
        ):
            return document
        named = location in (split_credentials(url)[0] for url in self.request.urls)
        lead = Lead(location, local=not is_url(location))
        return await self.journal.once(
            ("again", location),
            _OUTCOME,
            lambda: self._fetch(lead, location, named),
            lambda got: isinstance(got, Document),
        )

    async def take_up(self, documents: Sequence[Document]) -> None:
        """Start from sources that were read before."""
        for document in documents:
            await in_thread(self.reading.index.add, document)

    def note_unread(self, unread: Unread) -> None:
        if unread.location not in self.reading.unread:
            self.reading.unread[unread.location] = unread
            message = f"Could not read {unread.location}: {unread.reason}"
            self.events.emit("ingest", "unread", message, **dataclasses.asdict(unread))

    def _claim(self, lead: Lead) -> bool:
        """Whether a lead is new and within `RESEARCH_MAX_URLS`; if so it now counts as tried."""
        key, cap = page_key(lead.location), self.settings.max_urls
        if key in self._tried or self.reading.index.find(lead.location):
            return False
        if exclusion(self.request, lead.location, lead.date):
            self.note_unread(Unread(lead.location, "ruled out by the site or date filters"))
            return False
        if not lead.local and cap and len(self._fetched | {key}) > cap:
            return False
        self._tried.add(key)
        if not lead.local:
            self._fetched.add(key)
        return True

    async def _read_all(self, leads: Sequence[Lead], *, typed: bool = False) -> list[Document]:
        """Read at once, but keep in the order given, so that a run does not depend on who answers first."""
        tasks = [asyncio.create_task(self._read(lead, typed)) for lead in leads]
        documents = []
        try:
            for task in tasks:
                if (document := await task) and await in_thread(self.reading.index.add, document) is document:
                    where, title = document.location, document.title
                    self.events.emit("ingest", "read", f"Read {title} ({where})", location=where, title=title)
                    documents.append(document)
        finally:
            for task in tasks:
                task.cancel()
        return documents

    async def _read(self, lead: Lead, typed: bool) -> Document | None:
        location = lead.location if lead.local else split_credentials(lead.location)[0]
        # A named source that failed is tried again on resuming, since the user may have mended it.
        outcome = await self.journal.once(
            ("read", location),
            _OUTCOME,
            lambda: self._fetch(lead, location, typed),
            lambda got: not (typed and isinstance(got, Unread)),
        )
        self._tried.add(page_key(location))
        if isinstance(outcome, Unread):
            self.note_unread(outcome)
            return None
        self._redirects[page_key(location)] = outcome.location
        if self.request.since and not (outcome.date or outcome.local):
            self.reading.notes.append("Pages that state no date were kept, since --since cannot judge them.")
        return outcome

    async def _fetch(self, lead: Lead, location: str, typed: bool) -> Document | Unread:
        try:
            if lead.archive:
                if lead.archive not in self.archives:
                    raise UnreadableError(f"{lead.archive} is no longer among the sources")
                document = await self.archives[lead.archive].read(lead)
            elif lead.local:
                document = await in_thread(read_file, Path(location), self.settings)
            else:
                document = await self.pages.read_lead(
                    lead,
                    typed=typed and not self.request.remote,
                    found=not typed,
                    fresh=bool(self.request.earlier),
                    allows=lambda url: typed or not exclusion(self.request, url, None),
                )
        except UnreadableError as error:
            return Unread(location, str(error), _is_gone(error))
        document = dataclasses.replace(document, date=document.date or lead.date)
        # Only now are the address after redirects and the page's own date known.
        why = None if typed else exclusion(self.request, document.location, document.date)
        return Unread(location, why) if why else document


def _is_gone(error: UnreadableError) -> bool:
    if isinstance(error, StatusError):
        return error.status in (404, 410)
    return isinstance(error, GoneError)

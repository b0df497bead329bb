"""A run's way to its sources. It owns the index, and the rule on what may be sent to the web."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter

from research_engine.core.addresses import page_key
from research_engine.core.errors import ServiceError, UnreadableError
from research_engine.core.records import Document, Lead, Request
from research_engine.core.threads import in_thread
from research_engine.inference.encoders import Ranker
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import interleaved
from research_engine.retrieval.ranking import fused
from research_engine.retrieval.reader import Reader
from research_engine.sources.filters import exclusion
from research_engine.sources.searcher import Found, Query, Searcher

QUERY_CHARS = 400  # engines refuse or ignore more
LEADS_RANKED = 12
# Such pages match every query and state nothing, so they are read last.
_LISTING = re.compile(r"(?:[\w ]*\bcontents|(?:general |module )?index|site ?map)(?: [-–—|·] |$)", re.I)
_FOUND = TypeAdapter(Found)


def may_leave(seen: Iterable[Document]) -> bool:
    """The privacy rule: words stay on this machine if their author has seen local text."""
    return not any(document.local for document in seen)


def _filters_of(request: Request) -> str:
    filters = {
        "on": " or ".join(request.sites),
        "not on": " or ".join(request.exclude_sites),
        "since": request.since,
    }
    return ", ".join(f"{word} {value}" for word, value in filters.items() if value)


class Collector:
    def __init__(self, reader: Reader, searchers: Sequence[Searcher], ranker: Ranker) -> None:
        self.reader, self.searchers, self.ranker = reader, searchers, ranker
        self.reading, self.index, self.events = reader.reading, reader.reading.index, reader.events
        self.categories = reader.request.categories
        self.failure: ServiceError | None = None  # of a search that the run went on without
        self._searched = self._has_leads = False

    async def search(self, text: str, *, public: bool = False, web_only: bool = False) -> list[Lead]:
        """Leads, the most promising first. Only a `public` query goes to the web."""
        query = self._query(text)
        lists, failures = [], []
        for searcher in self.searchers:
            if not web_only if searcher.local else public:
                try:
                    lists.append(await self._leads(searcher, query))
                except ServiceError as error:
                    failures.append(error)
        self._has_leads |= any(lists)
        if failures and not (self._has_leads or self.index.documents):
            raise failures[0]
        for failure in failures:  # there is something else to go on, so the report only mentions it
            self.failure = failure
            self.warn(str(failure))
        merged = {page_key(lead.location): lead for lead in interleaved(lists)}
        for lead in itertools.chain(*reversed(lists)):  # of a page and our memory of it, the page is read
            merged[page_key(lead.location)] = lead
        leads = await in_thread(self._by_promise, text, list(merged.values()))
        return sorted(leads, key=lambda lead: bool(_LISTING.match(lead.title)))

    async def search_archives(self, query: Query) -> list[Found]:
        """For more leads than a search gives. Archives are on this machine."""
        return [await self._ask(archive, query) for archive in self.reader.archives.values()]

    def require_a_source(self) -> None:
        unread = list(self.reading.unread.values())
        if unread and not self.index.documents and not self._searched:
            reasons = "; ".join(f"{u.location}: {u.reason}" for u in unread[:3])
            raise UnreadableError(f"No source could be read. {reasons}.")

    def _query(self, text: str) -> Query:
        request, language = self.reader.request, detect(text)
        if len(text) > QUERY_CHARS:
            text = text[-QUERY_CHARS:].partition(" ")[2] or text[:QUERY_CHARS]
        return dataclasses.replace(
            Query.within(request, text),
            language=None if language == "en" else language,
            categories=self.categories,
        )

    async def _leads(self, searcher: Searcher, query: Query) -> list[Lead]:
        self.events.emit("search", "query", f"Searching {searcher.name}: {query.text}", query=query.text)
        if query.text not in self.reading.queries:
            self.reading.queries.append(query.text)
        found = await self._ask(searcher, query)
        plain = dataclasses.replace(query, language=None, site=None, since=None)
        if not found.leads and query != plain:  # engines that do not know a hint find nothing
            found = await self._ask(searcher, plain)
        self._searched |= found.readable
        for unread in found.unread:
            self.reader.note_unread(unread)
        return found.leads[:LEADS_RANKED]

    async def _ask(self, searcher: Searcher, query: Query) -> Found:
        found = await self.reader.journal.once(
            (searcher.local, query), _FOUND, lambda: searcher.search(query)
        )
        if found.warning:
            self.warn(found.warning)
        for lead in found.leads:
            self.index.suggest(query.text, lead.location, lead.spans)
        allowed = [x for x in found.leads if not exclusion(self.reader.request, x.location, x.date)]
        if found.leads and not allowed:
            filters = _filters_of(self.reader.request)
            note = f"The filters ruled out every result of a search. They allow only pages {filters}."
            self.reading.ruled_out = note
            self.warn(note)
        return dataclasses.replace(found, leads=allowed)

    def warn(self, message: str) -> None:
        if message not in self.reading.notes:
            self.events.emit("search", "warning", message)
            self.reading.notes.append(message)

    def _by_promise(self, text: str, leads: list[Lead]) -> list[Lead]:
        """The engine's order and the ranker's view of each snippet, fused by reciprocal rank."""
        scores = self.ranker.rank(text, [f"{lead.title}: {lead.snippet}" for lead in leads])
        places = range(len(leads))
        return [leads[place] for place in fused([sorted(places, key=lambda i: -scores[i]), places])]

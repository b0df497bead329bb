"""A run's way to its sources. It owns the index, and the rule on what may be sent to the web."""

import contextlib
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Sequence

from pydantic import TypeAdapter

from research_engine import thresholds
from research_engine.errors import ServiceError, UnreadableError
from research_engine.gather.meaning import Nearness
from research_engine.gather.reader import Reader
from research_engine.inference.encoders import Similarity
from research_engine.records import Document, Lead, Passage, Request
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.language import detect
from research_engine.retrieval.likeness import WordSimilarity
from research_engine.retrieval.multilingual import LanguageRanker
from research_engine.retrieval.outline import interleaved
from research_engine.sources.addresses import page_key, site_of
from research_engine.sources.filters import exclusion
from research_engine.sources.searcher import Found, Query, Searcher
from research_engine.tables.grid import Grid, grids_of
from research_engine.threads import in_thread

QUERY_CHARS = 400  # engines refuse or ignore more
LEADS_RANKED = 12
# Such pages match every query and state nothing, so they are read last.
_LISTING = re.compile(r"(?:[\w ]*\bcontents|(?:general |module )?index|site ?map)(?: [-–—|·] |$)", re.I)
_FOUND = TypeAdapter(Found)

Seen = Iterable[Document] | None  # by whoever worded a query; None if that is not known


def _filters_of(request: Request) -> str:
    filters = {
        "on": " or ".join(request.sites),
        "not on": " or ".join(request.exclude_sites),
        "since": request.since,
    }
    return ", ".join(f"{word} {value}" for word, value in filters.items() if value)


class Collector:
    def __init__(
        self,
        reader: Reader,
        searchers: Sequence[Searcher],
        ranker: LanguageRanker,
        embedder: Similarity,
        nearness: Callable[[], Nearness | None],
    ) -> None:
        self._nearness = nearness
        self._grids: dict[Document, list[Grid]] = {}
        self.reader, self.searchers, self.ranker, self.embedder = reader, searchers, ranker, embedder
        self.reading, self.index, self.events = reader.reading, reader.reading.index, reader.events
        self._ahead: dict[str, list[Lead]] = {}
        self.categories = reader.request.categories
        self.failure: ServiceError | None = None  # of a search that the run went on without
        self._searched = self._confined = self._has_leads = False

    def confine(self) -> None:
        """The question itself holds local words, so from now on nothing goes to the web."""
        self._confined = True

    def may_leave(self, seen: Seen) -> bool:
        """The privacy rule. Words stay here unless their author is known to have seen no local text."""
        return not self._confined and seen is not None and not any(document.local for document in seen)

    async def search(self, text: str, *, seen: Seen = None, web_only: bool = False) -> list[Lead]:
        """Leads from every searcher that may be asked, the most promising first."""
        public, query = self.may_leave(seen), self._query(text)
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
            self._warn(str(failure))
        merged = {page_key(lead.location): lead for lead in interleaved(lists)}
        for lead in itertools.chain(*reversed(lists)):  # of a page and our memory of it, the page is read
            merged[page_key(lead.location)] = lead
        leads = await in_thread(self._by_promise, text, list(merged.values()))
        return sorted(leads, key=lambda lead: bool(_LISTING.match(lead.title)))

    async def search_ahead(self, queries: Sequence[str]) -> None:
        for query in dict.fromkeys(queries):
            self._ahead[query] = await self.search(query, seen=())

    async def leads_for(self, query: str) -> list[Lead]:
        """For a query that was worded before any source was seen."""
        return self._ahead.pop(query) if query in self._ahead else await self.search(query, seen=())

    async def search_archives(self, query: Query) -> list[Found]:
        """For more leads than a search gives. Archives are on this machine."""
        return [await self._ask(archive, query) for archive in self.reader.archives.values()]

    async def find_by_meaning(self, queries: Sequence[str]) -> None:
        """The index then suggests what is near each query. If that fails, keywords still work."""
        try:
            if self.index.documents and (nearness := await in_thread(self._nearness)):
                await in_thread(nearness.suggest, queries, self.index)
        except ServiceError as error:
            self._warn(f"Passages were found by keyword alone. {error}")

    async def meaning(self) -> Similarity:
        """The embedder, which a quick run loads only if it comes to need it."""
        with contextlib.suppress(ServiceError):
            if isinstance(self.embedder, WordSimilarity) and (nearness := await in_thread(self._nearness)):
                return nearness
        return self.embedder

    async def nearest_words(self, words: Sequence[str], known: Sequence[str]) -> list[str]:
        """For each word, the known one that means the same, if any does."""
        alike = (await self.meaning()).similarity
        pairs = await in_thread(lambda: [max((alike(w, k), k) for k in known) for w in words if known])
        return [word for cosine, word in pairs if cosine >= thresholds.SAME_WORD]

    def grids(self) -> list[Grid]:
        """The tables in what was read."""
        for document in self.index.documents:
            if document not in self._grids:
                self._grids[document] = grids_of(document, self.index.passages_of(document))
        return [grid for document in self.index.documents for grid in self._grids[document]]

    def require_a_source(self) -> None:
        unread = list(self.reading.unread.values())
        if unread and not self.index.documents and not self._searched:
            reasons = "; ".join(f"{u.location}: {u.reason}" for u in unread[:3])
            raise UnreadableError(f"No source could be read. {reasons}.")

    def announce(self, question: str, chosen: Sequence[Passage], unit: str) -> None:
        if not chosen:
            self.events.emit("select", "nothing", f"Nothing that was read bears on: {question}")
            return
        count, sources = len(chosen), len({passage.document for passage in chosen})
        message = f"Chose {count} {unit}{'s' * (count > 1)} from {sources} source{'s' * (sources > 1)}"
        self.events.emit("select", "evidence", message, sentences=count, best=round(chosen[0].score, 2))

    def _query(self, text: str) -> Query:
        request, language = self.reader.request, detect(text)
        if len(text) > QUERY_CHARS:
            text = text[-QUERY_CHARS:].partition(" ")[2] or text[:QUERY_CHARS]
        site = site_of(f"http://{request.sites[0]}") if len(request.sites) == 1 else None
        return Query(
            text,
            None if language == "en" else language,
            site,
            request.since,
            categories=self.categories,
            engines=request.engines,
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
            self._warn(found.warning)
        for lead in found.leads:
            self.index.suggest(query.text, lead.location, lead.spans)
        allowed = [x for x in found.leads if not exclusion(self.reader.request, x.location, x.date)]
        if found.leads and not allowed:
            self._warn(f"{phrases('en')['filtered']} {_filters_of(self.reader.request)}.")
        return dataclasses.replace(found, leads=allowed)

    def _warn(self, message: str) -> None:
        if message not in self.reading.notes:
            self.events.emit("search", "warning", message)
            self.reading.notes.append(message)

    def _by_promise(self, text: str, leads: list[Lead]) -> list[Lead]:
        """The engine's order and the ranker's view of each snippet, fused by reciprocal rank."""
        scores = self.ranker.rank(text, [f"{lead.title}: {lead.snippet}" for lead in leads])
        by_snippet = sorted(range(len(leads)), key=lambda i: -scores[i])
        fused = sorted(by_snippet, key=lambda i: -1 / (2 + i) - 1 / (2 + by_snippet.index(i)))
        return [leads[i] for i in fused]

"""Ask every searcher, and merge what they find."""

import dataclasses
import itertools
import re

from pydantic import TypeAdapter

from research_engine.errors import ServiceError
from research_engine.records import Lead
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import interleaved
from research_engine.sources.addresses import page_key, site_of
from research_engine.sources.filters import exclusion
from research_engine.sources.searcher import Found, Query, Searcher
from research_engine.stages.ingest import note_unread
from research_engine.stages.run import Run
from research_engine.threads import in_thread

QUERY_CHARS = 400  # engines refuse or ignore more
LEADS_RANKED = 12
# Such pages match every query and state nothing, so they are read last.
_LISTING = re.compile(r"(?:[\w ]*\bcontents|(?:general |module )?index|site ?map)(?: [-–—|·] |$)", re.I)
_FOUND = TypeAdapter(Found)


async def search(run: Run, text: str, *, private: bool = False, web_only: bool = False) -> list[Lead]:
    """Leads, the most promising first. A `private` query, made from local text, stays local."""
    request, language = run.request, detect(text)
    short = text if len(text) <= QUERY_CHARS else text[-QUERY_CHARS:].partition(" ")[2] or text[:QUERY_CHARS]
    site = site_of(f"http://{request.sites[0]}") if len(request.sites) == 1 else None
    query = Query(short, None if language == "en" else language, site, request.since)
    lists, failures = [], []
    for searcher in run.searchers:
        if (private and not searcher.local) or (web_only and searcher.local):
            continue
        run.events.emit("search", "query", f"Searching {searcher.name}: {query.text}", query=query.text)
        if query.text not in run.gathered.queries:
            run.gathered.queries.append(query.text)
        try:
            found = await ask_searcher(run, searcher, query)
            if not found.leads and query != Query(short):  # engines that do not know a hint find nothing
                found = await ask_searcher(run, searcher, Query(short))
        except ServiceError as error:
            failures.append(error)
            continue
        run.searched |= found.readable
        lists.append(found.leads[:LEADS_RANKED])
        for unread in found.unread:
            note_unread(run, unread)
    if failures and not (any(lists) or run.gathered.index.documents):
        raise failures[0]
    for failure in failures:  # there is something else to go on, so the report only mentions it
        run.search_failure = failure
        run.events.emit("search", "warning", str(failure))
        run.gathered.notes.append(str(failure))
    merged: dict[str, Lead] = {}
    for lead in interleaved(lists):
        merged.setdefault(page_key(lead.location), lead)
    for lead in itertools.chain(*reversed(lists)):  # of a page and our memory of it, the page is read
        merged[page_key(lead.location)] = lead
    leads = await in_thread(_by_promise, run, text, list(merged.values()))
    return sorted(leads, key=lambda lead: bool(_LISTING.match(lead.title)))


async def ask_searcher(run: Run, searcher: Searcher, query: Query) -> Found:
    found = await run.journal.once((searcher.local, query), _FOUND, lambda: searcher.search(query))
    if found.warning and found.warning not in run.gathered.notes:
        run.events.emit("search", "warning", found.warning)
        run.gathered.notes.append(found.warning)
    for lead in found.leads:
        run.gathered.index.suggest(query.text, lead.location, lead.spans)
    return dataclasses.replace(
        found, leads=[x for x in found.leads if not exclusion(run.request, x.location, x.date)]
    )


def _by_promise(run: Run, text: str, leads: list[Lead]) -> list[Lead]:
    """The engine's order and the ranker's view of each snippet, fused by reciprocal rank."""
    scores = run.ranker.rank(text, [f"{lead.title}: {lead.snippet}" for lead in leads])
    by_snippet = sorted(range(len(leads)), key=lambda i: -scores[i])
    return [leads[i] for i in sorted(by_snippet, key=lambda i: -1 / (2 + i) - 1 / (2 + by_snippet.index(i)))]

"""Read pages and files whole. One that cannot be read is noted, and the run goes on."""

import asyncio
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from research_engine.connections import split_credentials
from research_engine.errors import UnreadableError
from research_engine.records import Document, Lead, Unread
from research_engine.retrieval.substance import is_word_list
from research_engine.sources.addresses import page_key
from research_engine.sources.files import read_file
from research_engine.sources.filters import exclusion
from research_engine.sources.searcher import Archive
from research_engine.stages.run import Run
from research_engine.threads import in_thread

AT_ONCE = 6
_OUTCOME: TypeAdapter[Document | Unread] = TypeAdapter(Document | Unread)


async def ingest_named(run: Run) -> None:
    """Read the files and URLs that the user named."""
    leads = [Lead(str(path), local=True) for path in run.request.files] + list(map(Lead, run.request.urls))
    for first in range(0, len(leads), AT_ONCE):
        await _read_all(run, leads[first : first + AT_ONCE], typed=True)


async def ingest(run: Run, leads: Sequence[Lead], wanted: int) -> list[Document]:
    """Read up to `wanted` new leads. The next in line stands in for one that fails or says nothing."""
    documents: list[Document] = []
    waiting = list(leads)
    while waiting and len(documents) < wanted:
        batch: list[Lead] = []
        while waiting and len(batch) < min(AT_ONCE, wanted - len(documents)):
            if _claim(run, lead := waiting.pop(0)):
                batch.append(lead)
        documents += (document for document in await _read_all(run, batch) if not is_word_list(document))
    return documents


def note_unread(run: Run, unread: Unread) -> None:
    if unread.location not in run.gathered.unread:
        run.gathered.unread[unread.location] = unread
        message = f"Could not read {unread.location}: {unread.reason}"
        run.events.emit("ingest", "unread", message, **dataclasses.asdict(unread))


def _claim(run: Run, lead: Lead) -> bool:
    """Whether a lead is new and within `RESEARCH_MAX_URLS`; if so it now counts as tried."""
    key, cap = page_key(lead.location), run.settings.max_urls
    if key in run.tried or run.gathered.index.find(lead.location):
        return False
    if exclusion(run.request, lead.location, lead.date):
        note_unread(run, Unread(lead.location, "ruled out by the site or date filters"))
        return False
    if not lead.local and cap and run.pages_fetched >= cap:
        return False
    run.tried.add(key)
    run.pages_fetched += not lead.local
    return True


async def _read_all(run: Run, leads: Sequence[Lead], *, typed: bool = False) -> list[Document]:
    """Read at once, but keep in the order given, so that a run does not depend on who answers first."""
    tasks = [asyncio.create_task(_read(run, lead, typed)) for lead in leads]
    documents = []
    try:
        for task in tasks:
            if (document := await task) and await in_thread(run.gathered.index.add, document) is document:
                message = f"Read {document.title} ({document.location})"
                run.events.emit("ingest", "read", message, location=document.location, title=document.title)
                documents.append(document)
    finally:
        for task in tasks:
            task.cancel()
    return documents


async def _read(run: Run, lead: Lead, typed: bool) -> Document | None:
    location = lead.location if lead.local else split_credentials(lead.location)[0]

    async def read() -> Document | Unread:
        try:
            if lead.archive:
                archives = {s.name: s for s in run.searchers if isinstance(s, Archive)}
                if lead.archive not in archives:
                    raise UnreadableError(f"{lead.archive} is no longer among the sources")
                document = await archives[lead.archive].read(lead)
            elif lead.local:
                document = await in_thread(read_file, Path(location), run.settings)
            else:
                document = await run.pages.read(lead.location, typed=typed and not run.request.remote)
        except UnreadableError as error:
            return Unread(location, str(error))
        document = dataclasses.replace(document, date=document.date or lead.date)
        # Only now are the address after redirects and the page's own date known.
        why = None if typed else exclusion(run.request, document.location, document.date)
        return Unread(location, why) if why else document

    # A named source that failed is tried again on resuming, since the user may have mended it.
    outcome = await run.journal.once(
        ("read", location), _OUTCOME, read, lambda got: not (typed and isinstance(got, Unread))
    )
    run.tried.add(page_key(location))
    if isinstance(outcome, Unread):
        note_unread(run, outcome)
        return None
    run.redirects[page_key(location)] = outcome.location
    run.gathered.notes += (f"{outcome.title}: {note}." for note in outcome.notes)
    if run.request.since and not (outcome.date or outcome.local):
        run.gathered.notes.append("Pages that state no date were kept, since --since cannot judge them.")
    return outcome

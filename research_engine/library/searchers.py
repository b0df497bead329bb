"""The library, some folders, or the memory, as an origin of sources."""

import asyncio
import dataclasses
from collections.abc import Callable

from research_engine.core.records import Document, Lead
from research_engine.core.threads import in_thread
from research_engine.library.cached import note_folders
from research_engine.library.library import Library
from research_engine.library.records import Hit, Scope
from research_engine.library.sync import Changes, sync
from research_engine.sources.searcher import Found, Query

CHUNKS_A_LEAD = 10  # that are looked at, since one document may hold many of the best
MOST_SPANS = 4
FOLDERS = "your folders"


class LibrarySearcher:
    """Documents are ranked by their best chunks. Folders are brought up to date before the first search."""

    local = True

    def __init__(self, library: Library, scope: Scope, progress: Callable[[str], None]) -> None:
        self._library, self._scope, self._progress = library, scope, progress
        self._remembered = scope.collection == "agent_memories"
        self.name = FOLDERS if scope.paths else "your memory" if self._remembered else "your library"
        self._changes: Changes | None = None if scope.paths else Changes()
        self._syncing = asyncio.Lock()

    async def search(self, query: Query) -> Found:
        async with self._syncing:
            if self._changes is None:
                self._changes = await self._sync()
        matches = await in_thread(self._library.search, query.text, self._scope, query.limit * CHUNKS_A_LEAD)
        best: dict[int, Hit] = {}
        for hit in matches.hits:
            best.setdefault(hit.document, hit)
        suggested = (matches.hits if self._remembered else matches.by_meaning)[:MOST_SPANS]
        leads = [
            Lead(
                hit.location,
                hit.title,
                hit.chunk.text,
                local=True,
                archive=self.name,
                spans=tuple((s.chunk.start, s.chunk.end) for s in suggested if s.document == hit.document),
            )
            for hit in list(best.values())[: query.limit]
        ]
        held = len(await in_thread(self._library.record_store.searchable, self._scope))
        warning = " ".join(filter(None, [matches.warning, self._changes.not_read, *self._changes.warnings]))
        found = Found(leads, self._changes.unread, bool(held or leads), warning, held)
        # The memory is only a help: it does not make up for a named source that cannot be read.
        return dataclasses.replace(found, readable=False, documents=0) if self._remembered else found

    async def read(self, lead: Lead) -> Document:
        return await in_thread(
            self._library.record_store.document, lead.location, remembered=self._remembered
        )

    async def _sync(self) -> Changes:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def progress(done: int, total: int) -> None:
            if task and (task.done() or task.cancelling()):
                raise asyncio.CancelledError
            loop.call_soon_threadsafe(self._progress, f"Reading file {done} of {total}")

        library = self._library
        await in_thread(note_folders, library.record_store, self._scope.paths)
        return await in_thread(
            sync, library.record_store, self._scope.paths, "cache", library.settings, progress
        )

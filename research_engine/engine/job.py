"""One run on an engine, from its folder being made to its result being saved."""

import asyncio
import contextlib
import dataclasses
import itertools
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from research_engine.core.errors import ResearchError, StorageError, UsageError
from research_engine.core.events import Events, Listener
from research_engine.core.records import Document, PrintedPage, Request, Result
from research_engine.core.threads import in_thread, to_the_end
from research_engine.engine.changes import ScopeGoneError, compare
from research_engine.engine.finalize import finalize
from research_engine.engine.originals import cited_pages
from research_engine.engine.parts import Engine
from research_engine.flow import snapshots
from research_engine.flow.draft import Draft
from research_engine.flow.research import research
from research_engine.flow.services import Services
from research_engine.rendering.markdown import render
from research_engine.runs.files import read_lines
from research_engine.runs.folder import EVENTS, RUN_FORMAT, RunFolder, new_id

Flow = Callable[[Draft, Services], Awaitable[None]]
Wait = Callable[[Callable[[int], None]], Awaitable[None]]  # for a turn, being told each place in the queue


class Job:
    """However it ends, it saves what it has, and `result` says how it went.

    It has its folder, its lock and its first event before it first waits.
    Runs that share a `pool` store the same source once.
    """

    def __init__(
        self,
        engine: Engine,
        wait: Wait | None = None,
        flow: Flow = research,
        pool: Path | None = None,
    ) -> None:
        self.result: Result | None = None
        self._engine, self._wait, self._flow, self._pool = engine, wait, flow, pool
        self._printed: dict[Document, list[PrintedPage]] = {}

    async def start(
        self,
        request: Request,
        out: Path | None,
        listener: Listener,
        run_id: str = "",
        inputs: Mapping[str, str] | None = None,
    ) -> Result:
        """Run a settled request."""
        run_id = run_id or new_id()
        place = RunFolder(out or self._engine.settings.home / "runs" / run_id)
        with place.begin(run_id, request, inputs) as folder:
            return await self._run(folder, request, listener)

    async def resume(self, place: RunFolder, listener: Listener) -> Result:
        with place.resumed() as folder:
            if finished := folder.finished_result():
                self.result = finished
                return finished
            return await self._run(folder, folder.started().request, listener)

    async def _run(self, folder: RunFolder, request: Request, listener: Listener) -> Result:
        began, stored, draft, error = time.monotonic(), folder.started(), Draft(), None
        logged = read_lines(folder.path / EVENTS)
        last_seq, spent = max((event.get("seq", 0) for event in logged), default=0), _seconds_spent(logged)
        events = Events(stored.id, [folder.log, listener], last_seq)
        try:
            if last_seq:
                events.emit("start", "resumed", request.question, format=RUN_FORMAT, seconds=spent)
            else:
                events.emit("start", "started", request.question, format=RUN_FORMAT)
            if self._wait:
                await self._wait(events.queued)
                began = time.monotonic()
            await self._work(request, events, draft, folder)
            self._printed = await in_thread(cited_pages, draft, self._engine.pages, self._engine.settings)
            if request.memory:
                await self._engine.keep_in_memory(draft, events)
        except asyncio.CancelledError:
            draft.status = "cancelled"
            raise
        except BaseException as failure:
            draft.status = "failed"
            error = str(failure) if isinstance(failure, ResearchError) else repr(failure)
            raise
        finally:
            draft.usage.seconds = round(spent + time.monotonic() - began, 2)
            unsaved = await to_the_end(self._end(folder, request, draft, error, events))
        if unsaved:
            raise StorageError(unsaved)
        assert self.result
        return self.result

    async def _work(self, request: Request, events: Events, draft: Draft, folder: RunFolder) -> None:
        flow = self._flow
        if request.earlier and request.library:
            try:
                await in_thread(self._engine.library_scope, request)
            except UsageError as error:  # the earlier claims can still be checked against their files
                flow, request = _refusing(str(error)), dataclasses.replace(request, library=False)
        services = await self._engine.prepare(request, events, draft, folder)
        services.writer.today = f"{datetime.fromisoformat(folder.started().started).astimezone():%Y-%m-%d}"
        work = flow(draft, services)
        await (compare(work, RunFolder(Path(request.earlier)), draft, services) if request.earlier else work)

    async def _end(
        self, folder: RunFolder, request: Request, draft: Draft, error: str | None, events: Events
    ) -> str | None:
        """Why the run could not be saved, if so."""
        events.close()
        try:
            await in_thread(self._save, folder, events.run, request, draft, error)
        except StorageError as failure:
            advice = f" Then `research resume {folder.place}` saves the run."
            unsaved = str(failure) + advice * (self._flow is research)  # the flow that `resume` runs
            events.finish("failed", error or unsaved, folder.path)
            return unsaved
        events.finish(draft.status, error, folder.path)
        return None

    def _save(
        self, folder: RunFolder, run_id: str, request: Request, draft: Draft, error: str | None
    ) -> None:
        self.result, documents = finalize(run_id, request, draft, folder.path, error)
        if folder.yields_to(self.result):
            files = snapshots.closing(self.result, draft)
            files |= snapshots.sources(self.result, documents, self._printed)
            self.result = folder.save(self.result, files, self._pool)
        else:  # a resume that ended sooner than the attempt before it
            kept = dataclasses.replace(folder.result(), status=draft.status, error=error)
            self.result = dataclasses.replace(kept, report=render(kept))


def _refusing(why: str) -> Flow:
    async def flow(_draft: Draft, _services: Services) -> None:
        raise ScopeGoneError(why)

    return flow


def _seconds_spent(logged: Sequence[Mapping[str, Any]]) -> float:
    """By the earlier tries, even one that was killed. Waiting in the queue, or for a resume, is no work."""
    seconds = 0.0
    for one, following in itertools.pairwise(logged):
        if one.get("kind") != "queued" and following.get("kind") != "resumed":
            with contextlib.suppress(KeyError, TypeError, ValueError):
                start, end = (datetime.fromisoformat(event["timestamp"]) for event in (one, following))
                seconds += max((end - start).total_seconds(), 0)
    return round(seconds, 2)

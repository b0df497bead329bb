"""The server's runs. Each is a task of its own, so it outlives the connection that started it."""

import asyncio
import dataclasses
import functools
import logging
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends
from starlette.requests import Request as HttpRequest

from research_engine.engine import Engine, Job
from research_engine.errors import ConflictError, OutageError, ResearchError
from research_engine.events import Listener
from research_engine.records import Request, Result
from research_engine.runs.folder import RunFolder, new_id
from research_engine.runs.history import Entry, entry_of, run_with_id
from research_engine.web.offer import Offer
from research_engine.web.queue import Queue


@dataclasses.dataclass(frozen=True)
class RunState(Entry):
    """`status` is a result's, or `queued`, `running`, `interrupted` or `damaged`."""

    place: int | None = None  # in the queue


class Desk:
    def __init__(self, offer: Offer) -> None:
        self.offer, self.settings = offer, offer.settings
        self.engine = Engine(self.settings)
        self.queue = Queue(self.settings.concurrent_runs, self.settings.queue_limit)
        self._runs: dict[str, asyncio.Task[Result]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def close(self) -> None:
        """Each run saves what it has, and can be resumed."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.engine.close()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def folder(self, run_id: str) -> RunFolder:
        return run_with_id(self.settings.home, run_id)

    def state(self, entry: Entry) -> RunState:
        place = self.queue.place(entry.id)
        return RunState(**vars(entry) | {"status": "queued" if place else entry.status}, place=place)

    def state_of(self, run_id: str) -> RunState:
        return self.state(entry_of(str(self.folder(run_id).path)))

    async def start(
        self, request: Request, listener: Listener = lambda _: None
    ) -> tuple[str, asyncio.Task[Result]]:
        """It returns once the run is on disk."""
        run_id = new_id()
        return run_id, await self._launch(run_id, lambda job: job.start(request, None, listener, run_id))

    async def finish(self, request: Request, listener: Listener = lambda _: None) -> Result:
        return await self.outcome(*await self.start(request, listener))

    async def outcome(self, run_id: str, task: asyncio.Task[Result]) -> Result:
        await asyncio.wait([task])  # unlike a bare await, this does not cancel the run with its caller
        return self.folder(run_id).result() if task.cancelled() else task.result()

    async def resume(self, run_id: str) -> None:
        folder = self.folder(run_id)
        if run_id in self._runs or folder.is_alive():
            raise ConflictError("The run is still working. Wait for it or stop it.")
        self.offer.check(folder.started().request)
        await self._launch(run_id, lambda job: job.resume(folder, lambda _: None))

    async def cancel(self, run_id: str) -> None:
        if task := self._runs.get(run_id):
            task.cancel()
            await asyncio.wait([task])
        elif self.folder(run_id).is_alive():
            raise ConflictError("Another process is working on this run. Stop it there.")

    async def recover(self) -> None:
        """After the model server was lost: the next run finds or starts one afresh."""
        if len(self.queue) <= 1 or self.settings.concurrent_runs == 1:
            await self.engine.release_models()

    async def _launch(
        self, run_id: str, work: Callable[[Job], Coroutine[Any, Any, Result]]
    ) -> asyncio.Task[Result]:
        async def run() -> Result:
            try:
                return await work(Job(self.engine, functools.partial(self.queue.wait, run_id)))
            except OutageError:
                await self.recover()
                raise

        def leave(_: object) -> None:
            del self._runs[run_id]
            self.queue.leave(run_id)

        self.queue.join(run_id)
        self._runs[run_id] = task = self.spawn(run())
        task.add_done_callback(leave)
        await asyncio.sleep(0)  # up to its first wait, by which it has its folder
        if task.done():
            task.result()
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, ResearchError):
            logging.getLogger("uvicorn.error").error("A run failed", exc_info=error)


async def _desk(request: HttpRequest) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]

"""The server's runs and chat turns. Each is a task, so it outlives the connection that started it."""

import asyncio
import dataclasses
import functools
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends
from starlette.requests import Request as HttpRequest

from research_engine.chat import reply
from research_engine.chat.conversation import Conversation, Turn
from research_engine.core.errors import ConflictError, OutageError, ResearchError
from research_engine.core.events import Listener, now
from research_engine.core.records import Request, Result
from research_engine.core.threads import in_thread
from research_engine.engine import Engine, Job
from research_engine.library.watching import Watcher
from research_engine.runs.folder import RESULT, RunFolder, new_id
from research_engine.runs.history import Entry, entry_of, run_with_id
from research_engine.web.library_editor import LibraryEditor
from research_engine.web.offer import Offer, Question
from research_engine.web.queue import RunQueue

T = TypeVar("T")
SWEEP_SECONDS = 3600


@dataclasses.dataclass(frozen=True)
class RunState(Entry):
    """`status` is a result's, or `queued`, `running`, `interrupted` or `damaged`."""

    place: int | None = None  # in the queue


@dataclasses.dataclass
class Pending:
    message: str
    since: str
    step: str = "Starting"


@dataclasses.dataclass(frozen=True)
class Unanswered:
    message: str
    error: str


class Backend:
    def __init__(self, offer: Offer) -> None:
        self.offer, self.settings = offer, offer.settings
        self.engine = Engine(self.settings)
        self.queue = RunQueue(self.settings.concurrent_runs, self.settings.queue_limit)
        self.watcher = Watcher(lambda: self.engine.library)
        self.editor = LibraryEditor(lambda: self.engine.library, offer.library_files)
        self.pending: dict[str, Pending] = {}  # by conversation
        self.unanswered: dict[str, Unanswered] = {}  # the same, until its next message
        self._work: dict[str, asyncio.Task[Any]] = {}  # by run or conversation
        self._tasks: set[asyncio.Task[Any]] = set()

    def open(self) -> None:
        self.spawn(self._sweep())
        self.spawn(in_thread(self.editor.recover))
        if self.settings.watch_library:
            self.spawn(self.watcher.run())

    async def close(self) -> None:
        """Each run saves what it has, and can be resumed."""
        self.editor.stop_indexing()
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

    def ended(self, run_id: str) -> RunFolder:
        if not (folder := self.folder(run_id)).has(RESULT):
            raise ConflictError("The run has no result yet. Wait for it, or resume it.")
        return folder

    def state(self, entry: Entry) -> RunState:
        place = self.queue.place(entry.id)
        return RunState(**vars(entry) | {"status": "queued" if place else entry.status}, place=place)

    async def state_of(self, run_id: str) -> RunState:
        return self.state(await in_thread(lambda: entry_of(str(self.folder(run_id).path))))

    async def request(self, asked: Question) -> Request:
        """In a thread, since it looks into the folders that are named."""
        return await in_thread(self.offer.request, asked)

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
        return await in_thread(lambda: self.folder(run_id).result()) if task.cancelled() else task.result()

    async def resume(self, run_id: str) -> None:
        folder = await in_thread(self.folder, run_id)
        await in_thread(lambda: self.offer.check(folder.started().request))
        if run_id in self._work or folder.is_alive():
            raise ConflictError("The run is still working. Wait for it or stop it.")
        await self._launch(run_id, lambda job: job.resume(folder, lambda _: None))

    async def cancel(self, run_id: str) -> None:
        if run_id not in self._work and (await in_thread(self.folder, run_id)).is_alive():
            raise ConflictError("Another process is working on this run. Stop it there.")
        await self.stop(run_id)

    async def stop(self, name: str) -> None:
        if task := self._work.get(name):
            task.cancel()
            await asyncio.wait([task])

    def converse(
        self, conversation: Conversation, message: str, files: Sequence[Path] = ()
    ) -> asyncio.Task[Turn]:
        name = conversation.id
        if name in self._work:
            raise ConflictError("The last message is still being answered. Wait for it or stop it.")
        pending = Pending(message, now())

        def say(step: str) -> None:
            pending.step = step

        async def work() -> Turn:
            await in_thread(conversation.note_message, message)
            if files:
                await in_thread(conversation.add_files, files)
            await self.queue.wait(name, lambda place: say(f"Number {place} in the queue for the model"))
            return await reply(self.engine, conversation, message, say)

        def note_failure(task: asyncio.Task[Turn]) -> None:
            if why := _why_unanswered(task):
                self.unanswered[name] = Unanswered(message, why)

        task = self._enqueue(name, work)
        task.add_done_callback(note_failure)
        self.pending[name] = pending
        self.unanswered.pop(name, None)
        return task

    async def in_turn(self, work: Callable[[], Awaitable[T]]) -> T:
        """A short use of the model, which waits in the queue and ends with its caller."""
        name = new_id()

        async def queued() -> T:
            await self.queue.wait(name, lambda _: None)
            return await work()

        return await self._enqueue(name, queued)

    async def _sweep(self) -> None:
        while True:
            await in_thread(self.offer.uploads.discard_forgotten, self.settings.home)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _launch(self, run_id: str, work: Callable[[Job], Awaitable[Result]]) -> asyncio.Task[Result]:
        task = self._enqueue(
            run_id, lambda: work(Job(self.engine, functools.partial(self.queue.wait, run_id)))
        )
        await asyncio.sleep(0)  # up to its first wait, by which it has its folder
        if task.done():
            task.result()
        return task

    def _enqueue(self, name: str, work: Callable[[], Awaitable[T]]) -> asyncio.Task[T]:
        async def run() -> T:
            try:
                return await work()
            except OutageError:
                if len(self.queue) == 1 or self.settings.concurrent_runs == 1:  # no other is using them
                    await self.engine.release_models()
                raise

        def leave(_: object) -> None:
            del self._work[name]
            self.pending.pop(name, None)
            self.queue.leave(name)

        self.queue.join(name)
        self._work[name] = task = self.spawn(run())
        task.add_done_callback(leave)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, ResearchError):
            logging.getLogger("uvicorn.error").error("A run failed", exc_info=error)


def _why_unanswered(task: asyncio.Task[Turn]) -> str:
    if task.cancelled():
        return "The answer was stopped."
    if error := task.exception():
        return (
            str(error) if isinstance(error, ResearchError) else f"The answer failed ({error!r}). Try again."
        )
    return "" if task.result().path else task.result().answer  # an empty message, which is not stored


async def _backend(request: HttpRequest) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend)]

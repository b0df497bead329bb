"""Many questions on one engine. Each has its own run folder, so a second pass can skip or resume it."""

import asyncio
import dataclasses
import functools
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar

from research_engine.core.errors import ContextOverflowError, OutageError, ServiceError, UnreadableError
from research_engine.core.events import Listener
from research_engine.core.records import Request, Result
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.engine import Engine, Job
from research_engine.engine.inputs import Inputs
from research_engine.engine.request import settle
from research_engine.runs.folder import REQUEST, RunFolder
from research_engine.sources.searcher import Found, Query, Searcher
from research_engine.sources.web import web_searcher

OUTAGE_WAITS = (1, 2, 4, 8, 15, 30, *[60] * 29)  # half an hour in all

T = TypeVar("T")


class _PatientSearcher:
    """Waits for a service that is down."""

    def __init__(self, searcher: Searcher, say: Callable[[str], None]) -> None:
        self.name, self.local = searcher.name, searcher.local
        self._searcher, self._say = searcher, say

    async def search(self, query: Query) -> Found:
        return await _outlasting(lambda: self._searcher.search(query), self._say)


async def _outlasting(work: Callable[[], Awaitable[T]], say: Callable[[str], None]) -> T:
    for wait in OUTAGE_WAITS:
        try:
            return await work()
        except OutageError as outage:
            say(f"{outage} Trying again in {wait} s.")
            await asyncio.sleep(wait)
    raise ServiceError("A service has been down for half an hour. Run the batch again when it is back.")


async def run_batch(
    settings: Settings, requests: Sequence[Request], out: Path, listener: Listener, say: Callable[[str], None]
) -> AsyncIterator[Result]:
    """The requests are as typed, so that `--since 30d` is the same question tomorrow."""
    settled = list(map(settle, requests))
    async with Engine(settings, _PatientSearcher(web_searcher(settings), say)) as engine:
        inputs = functools.cache(functools.partial(Inputs, engine))  # the questions share their sources
        for number, (typed, request) in enumerate(zip(requests, settled, strict=True), 1):
            say(f"Question {number} of {len(requests)}")
            key = dataclasses.replace(request, since=typed.since).key
            folder = RunFolder(out / hashlib.sha256(key.encode("ascii", "backslashreplace")).hexdigest()[:12])
            today = await in_thread(inputs, dataclasses.replace(request, question=""))
            work = functools.partial(_run_one, engine, request, folder, today, listener, say)
            yield await _outlasting(work, say)


def _is_of_use(folder: RunFolder, today: Inputs, say: Callable[[str], None]) -> bool:
    """Whether a run is stored there that can be given or resumed. Nothing is given from disk in silence."""
    if not folder.has(REQUEST):
        return False
    try:
        stored, finished = folder.started(), folder.finished_result()
    except UnreadableError:
        say(f"The run in {folder.path} cannot be read, so it is asked afresh.")
        return False
    if changed := today.changed_since(stored):
        say(f"Changed since {stored.started[:10]}: {', '.join(changed)}. It is asked afresh.")
    elif finished:
        say(f"This is the stored result of {stored.started[:10]}. To ask afresh, delete {folder.place}.")
    return not changed


async def _run_one(
    engine: Engine,
    request: Request,
    folder: RunFolder,
    today: Inputs,
    listener: Listener,
    say: Callable[[str], None],
) -> Result:
    job = Job(engine)
    try:
        if _is_of_use(folder.latest, today, say):
            return await job.resume(folder, listener)
        return await job.start(request, folder.path, listener, inputs=today.digests)
    except OutageError:
        await engine.release_models()  # a server of ours that died is then started again
        raise
    except (UnreadableError, ContextOverflowError):  # this question's own fault; the others may be fine
        if job.result is None:
            raise
        return job.result

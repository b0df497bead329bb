"""Many questions on one engine. Each has its own run folder, so a second pass skips or resumes it."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from research_engine.engine import Engine, Job
from research_engine.errors import OutageError, UnreadableError
from research_engine.events import Listener
from research_engine.records import Request, Result
from research_engine.runs.folder import REQUEST, RunFolder

SEARCH_PAUSE = 1.0  # seconds between searches; engines block a SearXNG that asks faster
OUTAGE_WAITS = (1, 2, 4, 8, 15, 30, *[60] * 29)  # half an hour in all


async def run_batch(
    engine: Engine, requests: Sequence[Request], out: Path, listener: Listener, say: Callable[[str], None]
) -> AsyncIterator[Result]:
    for number, request in enumerate(requests, 1):
        say(f"Question {number} of {len(requests)}")
        folder = out / hashlib.sha256(ascii(request).encode()).hexdigest()[:12]
        for wait in (*OUTAGE_WAITS, None):
            job = Job(engine)
            try:
                if (folder / REQUEST).exists():
                    await job.resume(RunFolder(folder), listener)
                else:
                    await job.start(request, folder, listener)
            except OutageError as outage:
                if wait is None:
                    raise
                say(f"{outage} Trying again in {wait} s.")
                await engine.close()
                await asyncio.sleep(wait)
                continue
            except UnreadableError:  # this question's own fault; the others may be fine
                if job.result is None:
                    raise
            assert job.result
            yield job.result
            break

"""Server-sent events, and work that ends when its caller hangs up."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from typing import Any, TypeVar

from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from starlette.requests import Request

from research_engine.core.errors import ConflictError
from research_engine.core.threads import in_thread

T = TypeVar("T")
POLL_SECONDS = 0.2
KEEPALIVE_SECONDS = 15
STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


def message(data: object, event_id: object = None) -> bytes:
    return format_sse_event(data_str=json.dumps(data), id=None if event_id is None else str(event_id))


def stream(messages: AsyncIterator[bytes]) -> EventSourceResponse:
    return EventSourceResponse(messages, headers={"X-Accel-Buffering": "no"})


async def polled(look: Callable[[], Iterable[bytes] | None]) -> AsyncIterator[bytes]:
    """What `look` finds, until it gives None. Runs of other processes are seen only in their files."""
    spoke = 0.0
    while (found := await in_thread(look)) is not None:
        if (news := b"".join(found)) or time.monotonic() - spoke > KEEPALIVE_SECONDS:
            spoke = time.monotonic()
            yield news or KEEPALIVE_COMMENT
        await asyncio.sleep(POLL_SECONDS)


async def relayed(news: asyncio.Queue[bytes], task: asyncio.Task[Any]) -> AsyncIterator[bytes]:
    """What a task of this process puts in the queue, until it ends."""
    task.add_done_callback(lambda _: news.put_nowait(b""))
    while True:
        try:
            item = await asyncio.wait_for(news.get(), KEEPALIVE_SECONDS)
        except TimeoutError:
            item = KEEPALIVE_COMMENT
        if not item:
            return
        yield item


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """For work that stores nothing. The body has been read, so all that can still come is the hanging up."""
    task, hung_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ConflictError("The caller has hung up.")
        return task.result()
    finally:
        task.cancel()
        hung_up.cancel()

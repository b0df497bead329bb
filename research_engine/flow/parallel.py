"""Parts of an answer are written side by side, as far as the server has slots."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

Part = TypeVar("Part")
Prepared = TypeVar("Prepared")


async def side_by_side(
    parts: Iterable[Part],
    prepare: Callable[[Part], Awaitable[Prepared]],
    write: Callable[[Part, Prepared], Awaitable[object]],
    slots: int,
) -> None:
    """A part is prepared once all but the `slots - 1` before it are written, so a resumed run does the same.

    One failure ends all."""
    writing: deque[asyncio.Future[object]] = deque()
    try:
        for part in parts:
            if len(writing) == slots:
                await writing.popleft()
            writing.append(asyncio.ensure_future(write(part, await prepare(part))))
        while writing:
            await writing.popleft()
    finally:
        for unfinished in writing:
            unfinished.cancel()
        await asyncio.gather(*writing, return_exceptions=True)

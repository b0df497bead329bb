"""Parts of an answer are written side by side, as far as the server has slots."""

import asyncio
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
    """They are prepared in turn, so that a resumed run selects the same evidence. One failure ends all."""
    writing: set[asyncio.Future[object]] = set()

    async def until_fewer_than(count: int) -> None:
        while len(writing) >= count:
            done, _ = await asyncio.wait(writing, return_when=asyncio.FIRST_COMPLETED)
            for finished in done:
                writing.remove(finished)
                finished.result()

    try:
        for part in parts:
            await until_fewer_than(slots)
            writing.add(asyncio.ensure_future(write(part, await prepare(part))))
        await until_fewer_than(1)
    finally:
        for unfinished in writing:
            unfinished.cancel()
        await asyncio.gather(*writing, return_exceptions=True)

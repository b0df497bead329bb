"""The run queue. Work waits its turn in order, and is told its place."""

import asyncio
from collections.abc import Callable

from research_engine.core.errors import QueueFullError


class RunQueue:
    def __init__(self, at_once: int, limit: int) -> None:
        self._at_once, self._limit = at_once, limit
        self._line: list[str] = []  # those at work, then those waiting
        self._moved = asyncio.Event()

    def __len__(self) -> int:
        return len(self._line)

    def join(self, name: str) -> None:
        if len(self._line) >= self._at_once + self._limit:
            raise QueueFullError(
                f"{self._limit} runs are waiting already. Try again later, or raise QUEUE_LIMIT."
            )
        self._line.append(name)

    def leave(self, name: str) -> None:
        self._line.remove(name)
        self._moved.set()
        self._moved = asyncio.Event()

    def place(self, name: str) -> int | None:
        """1 for the next in line; None for one at work, or unknown."""
        ahead = self._line.index(name) - self._at_once if name in self._line else -1
        return ahead + 1 if ahead >= 0 else None

    async def wait(self, name: str, tell: Callable[[int], None]) -> None:
        told = None
        while place := self.place(name):
            if place != told:
                tell(told := place)
            await self._moved.wait()

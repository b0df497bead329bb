"""The finished searches, fetches and model calls of a run. Resuming is running again over these."""

import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from research_engine.runs.files import read_lines
from research_engine.runs.folder import JOURNAL, RunFolder

JOURNAL_FORMAT = 1

T = TypeVar("T")


class Journal:
    def __init__(self, folder: RunFolder | None) -> None:
        self._folder = folder
        lines = read_lines(folder.path / JOURNAL) if folder else []
        self._entries = {line["key"]: line["value"] for line in lines if line.get("format") == JOURNAL_FORMAT}
        self._asked: Counter[str] = Counter()

    async def once(
        self,
        step: object,
        shape: TypeAdapter[T],
        work: Callable[[], Awaitable[T]],
        keep: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """What `work` gave for this step before, else what it gives now. A failure is not kept."""
        digest = hashlib.sha256(ascii(step).encode()).hexdigest()[:20]
        self._asked[digest] += 1  # a deliberate retry is a step of its own
        key = f"{digest}-{self._asked[digest]}"
        if key in self._entries:
            try:
                return shape.validate_python(self._entries.pop(key))
            except ValidationError:
                pass  # damaged, so the step is done again
        value = await work()
        if self._folder and keep(value):
            entry: dict[str, Any] = {"format": JOURNAL_FORMAT, "key": key, "value": shape.dump_python(value)}
            self._folder.append(JOURNAL, entry)
        return value

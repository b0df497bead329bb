"""The finished searches, fetches and model calls of a run. Resuming is running again over these."""

import contextlib
import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from research_engine.core.records import Document
from research_engine.core.threads import in_thread, to_the_end
from research_engine.runs.files import read_lines
from research_engine.runs.folder import JOURNAL, RunFolder

JOURNAL_FORMAT = 4  # earlier ones have the same keys, from flows that made other model calls

_DOCUMENT = TypeAdapter(Document)

T = TypeVar("T")


class Journal:
    def __init__(self, folder: RunFolder | None) -> None:
        self._folder = folder
        lines = read_lines(folder.path / JOURNAL) if folder else []
        lines = [line for line in lines if line.get("format") in range(1, JOURNAL_FORMAT + 1)]
        lines = [line for line in lines if {"key", "value"} <= line.keys()]
        self._entries = {line["key"]: line["value"] for line in lines}
        self._earlier = [line["value"] for line in lines if line["format"] < JOURNAL_FORMAT]
        self._asked: Counter[str] = Counter()

    def earlier_sources(self) -> list[Document]:
        """What a run of an earlier version had read. Today's flow might not search its way back to them."""
        documents = []
        for value in self._earlier:
            with contextlib.suppress(ValidationError):
                documents.append(_DOCUMENT.validate_python(value))
        return documents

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
            if isinstance(value, Document):  # it may be large
                await to_the_end(in_thread(self._folder.append, JOURNAL, entry))
            else:
                self._folder.append(JOURNAL, entry)
        return value

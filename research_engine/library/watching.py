"""Keep the library's folders current while a server runs. The system tells of changes, so waiting is free."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from watchfiles import awatch

from research_engine.core.errors import ResearchError
from research_engine.core.threads import in_thread
from research_engine.library.absence import device_of
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.sync import sync
from research_engine.sources.files import stamp_of

LOOK_SECONDS = 5  # for new roots, and drives that came or went
SWEEP_SECONDS = 900  # a network drive tells of no change


class Watcher:
    def __init__(self, library: Callable[[], Library]) -> None:
        self._library = library
        self._warnings: dict[Path | None, list[str]] = {}
        self._embedding: asyncio.Task[None] | None = None
        self._unembedded = False

    @property
    def warnings(self) -> list[str]:
        return [warning for warnings in self._warnings.values() for warning in warnings]

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._watch(await in_thread(self._roots))
                except (ResearchError, OSError, RuntimeError) as error:  # such as too few inotify watches
                    self._warnings[None] = [f"The library's folders are not watched for now: {error}"]
                    await asyncio.sleep(12 * LOOK_SECONDS)
        finally:
            if self._embedding:
                self._embedding.cancel()

    def _roots(self) -> dict[Path, str]:
        return {root: device_of(root) for root in self._library().shelves.roots()}

    async def _watch(self, roots: dict[Path, str]) -> None:
        """Until the roots are others, or a sweep is due."""
        self._warnings, ends = {}, time.monotonic() + SWEEP_SECONDS
        home, waiting = self._library().settings.home.resolve(), list(roots)
        there = [root for root, device in roots.items() if device]
        if not there:
            await self._bring_up_to_date(waiting)
            while await in_thread(self._roots) == roots:
                await asyncio.sleep(LOOK_SECONDS)
            return
        # An editor saves by replacing a file, which ends a watch on the file itself.
        folders = await in_thread(lambda: set(filter(Path.is_dir, there)))
        files = await in_thread(_stamps, [root for root in there if root not in folders])
        events = awatch(
            *folders,
            watch_filter=None,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        looked = time.monotonic()
        async with contextlib.aclosing(events):
            async for changes in events:
                waiting += (
                    await in_thread(_changed, folders, [name for _, name in changes], home) if changes else []
                )
                if time.monotonic() - looked > LOOK_SECONDS:
                    looked, earlier = time.monotonic(), files
                    files = await in_thread(_stamps, earlier)
                    waiting += (root for root in files if files[root] != earlier[root])
                    if looked > ends or await in_thread(self._roots) != roots:
                        return
                await self._bring_up_to_date(list(dict.fromkeys(waiting)))
                waiting = []

    async def _bring_up_to_date(self, roots: Sequence[Path]) -> None:
        library = self._library()
        for root in roots:
            changes = await in_thread(
                sync, library.shelves, [root], "documents", library.settings, asked=False
            )
            self._warnings[root] = changes.warnings
            self._unembedded = True
        if self._unembedded and (self._embedding is None or self._embedding.done()):
            self._unembedded = False
            self._embedding = asyncio.create_task(in_thread(_embed, library))


def _embed(library: Library) -> None:
    with contextlib.suppress(ResearchError):  # keywords find them meanwhile
        if not all(entry.embedded or entry.error for entry in library.shelves.entries(DOCUMENTS)):
            library.top_up(DOCUMENTS, 0)


def _stamps(files: Iterable[Path]) -> dict[Path, str]:
    return {file: stamp_of(file) for file in files}


def _changed(roots: set[Path], names: Iterable[str], home: Path) -> set[Path]:
    """The roots that hold one of these paths. Hidden files and our own do not count."""
    return {
        root
        for path in map(Path, names)
        if not path.is_relative_to(home)
        for root in roots.intersection([path, *path.parents])
        if not any(part.startswith(".") for part in path.relative_to(root).parts)
    }

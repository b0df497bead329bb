"""Keep the library's folders current while a server runs. The system tells of changes, so waiting is free."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from watchfiles import Change, awatch

from research_engine.core.errors import ResearchError
from research_engine.core.threads import in_thread
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.records import Scope
from research_engine.library.sync import sync
from research_engine.sources.files import documents_in, is_a_document, is_passed_over, stamp_of

LOOK_SECONDS = 5  # for new roots, and drives that came or went
SWEEP_SECONDS = 900  # a network drive tells of no change
REST = 10  # a file that keeps changing waits this many times as long as it took to read

Identity = tuple[int, int] | None


class Watcher:
    def __init__(self, library: Callable[[], Library]) -> None:
        self._library = library
        self._warnings: dict[Path | None, list[str]] = {}
        self._embedding: asyncio.Task[None] | None = None
        self._unembedded = False
        self._rests: dict[Path, float] = {}

    @property
    def warnings(self) -> list[str]:
        return [warning for warnings in self._warnings.values() for warning in warnings]

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._watch(await in_thread(self._roots))
                    await in_thread(self._library().record_store.database.purge)  # of what was edited
                except (ExceptionGroup, FileNotFoundError):
                    # watchfiles gives up at a name that is not UTF-8, or a root went as we began.
                    # Beginning again sweeps every root, so no change is lost.
                    await asyncio.sleep(LOOK_SECONDS)
                except (ResearchError, OSError, RuntimeError) as error:  # such as too few inotify watches
                    self._warnings[None] = [f"The library's folders are not watched for now: {error}"]
                    await asyncio.sleep(12 * LOOK_SECONDS)
        finally:
            if self._embedding:
                self._embedding.cancel()

    def _roots(self) -> dict[Path, Identity]:
        return {root: _identity(root) for root in self._library().record_store.roots()}

    async def _watch(self, roots: dict[Path, Identity]) -> None:
        """Until the roots are others, or a sweep is due."""
        self._warnings, self._rests, ends = {}, {}, time.monotonic() + SWEEP_SECONDS
        waiting, edited = set(roots), set[Path]()
        # An editor saves by replacing a file, which ends a watch on the file itself.
        folders = await in_thread(lambda: set(filter(_can_be_watched, roots)))
        polled = await in_thread(_stamps, roots.keys() - folders)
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
                if any(change != Change.modified and Path(name) in folders for change, name in changes):
                    return  # the watch ended with its folder, and a new one may have the same inode
                if changes:
                    rearranged, files = await in_thread(_affected, self._library(), folders, changes)
                    waiting, edited = waiting | rearranged, edited | files
                if time.monotonic() - looked > LOOK_SECONDS:
                    looked, earlier = time.monotonic(), polled
                    polled = await in_thread(_stamps, earlier)
                    waiting |= {root for root in polled if polled[root] != earlier[root]}
                    if looked > ends or await in_thread(self._roots) != roots:
                        return
                while waiting:
                    root = waiting.pop()
                    self._warnings[root] = await self._sync([root])
                edited -= await self._read_again(edited, folders)
                self._embed_the_new()

    async def _read_again(self, edited: set[Path], folders: set[Path]) -> set[Path]:
        """Those of them that are due, and no other file."""
        began = time.monotonic()
        if due := {file for file in edited if self._rests.get(file, 0) <= began}:
            warnings = await self._sync(await in_thread(lambda: list(filter(os.path.isfile, due))))
            rest = min(REST * (time.monotonic() - began) / len(due), SWEEP_SECONDS)
            self._rests.update(dict.fromkeys(due, time.monotonic() + rest))
            for root in folders.intersection(folder for file in due for folder in file.parents):
                if warnings or self._warnings.get(root):  # a warning speaks for its whole root
                    self._warnings[root] = await self._sync([root])
        return due

    async def _sync(self, paths: list[Path]) -> list[str]:
        library = self._library()
        changes = await in_thread(
            sync, library.record_store, paths, "documents", library.settings, asked=False
        )
        self._unembedded = True
        return changes.warnings

    def _embed_the_new(self) -> None:
        if self._unembedded and (self._embedding is None or self._embedding.done()):
            self._unembedded = False
            self._embedding = asyncio.create_task(in_thread(_embed, self._library()))


def _embed(library: Library) -> None:
    with contextlib.suppress(ResearchError):  # keywords find them meanwhile
        if not all(entry.embedded or entry.error for entry in library.record_store.entries(DOCUMENTS)):
            library.top_up(DOCUMENTS, 0)


def _identity(root: Path) -> Identity:
    """A folder that took another's place is watched anew. A file's changes at each save, and is left out."""
    try:
        return (status := root.stat()).st_dev, status.st_ino * root.is_dir()
    except OSError:
        return None


def _can_be_watched(root: Path) -> bool:
    return os.path.isdir(root) and str(root).encode(errors="replace").decode() == str(root)


def _stamps(roots: Iterable[Path]) -> dict[Path, list[tuple[Path, str]]]:
    return {
        root: [(file, stamp_of(file)) for file in (documents_in(root) if os.path.isdir(root) else [root])]
        for root in roots
    }


def _affected(
    library: Library, roots: Collection[Path], changes: Iterable[tuple[Change, str]]
) -> tuple[set[Path], set[Path]]:
    """The roots in which documents came or went, and the documents that were only edited."""
    home, rearranged, edited = library.settings.home.resolve(), set[Path](), set[Path]()
    events = [
        (change, path, above)
        for change, path in ((change, Path(name)) for change, name in changes)
        if not path.is_relative_to(home)
        if (above := {r for r in path.parents if r in roots and not is_passed_over(path.relative_to(r))})
    ]
    paths = tuple({path for change, path, _ in events if change != Change.modified or is_a_document(path)})
    stored = (
        {Path(e.location) for e in library.record_store.entries(Scope("documents", paths))}
        if paths
        else set()
    )
    occupied = stored.union(*(file.parents for file in stored))
    for change, path, above in events:
        if not os.path.exists(path):
            rearranged |= above if path in occupied else set()
        elif path in stored:
            edited.add(path)
        elif change != Change.modified and (is_a_document(path) or os.path.isdir(path)):
            rearranged |= above
    return rearranged, edited

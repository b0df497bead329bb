"""What a server does to the library: take in files, remove them, and index them in the background."""

import contextlib
import hashlib
import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from research_engine.core.errors import ConflictError, NotFoundError, ResearchError, UnreadableError
from research_engine.core.threads import started
from research_engine.library import collected
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.records import Entry, Scope
from research_engine.library.sync import sync
from research_engine.web.uploads import Uploads, safe_path

EMBED_WAIT_SECONDS = 3600  # behind other uploads
SameName = Literal["add", "refuse", "replace", "rename"]


@dataclass(frozen=True)
class Indexing:
    """The latest time that the library was indexed again."""

    status: Literal["idle", "running", "finished", "stopped", "failed"] = "idle"
    phase: str = ""
    done: int = 0
    total: int = 0
    problems: tuple[str, ...] = ()


class _StoppedError(Exception):
    pass


class LibraryEditor:
    """Its methods block, so they are called in a thread."""

    def __init__(self, library: Callable[[], Library], files: Uploads) -> None:
        self._library, self._files = library, files
        self._changing = threading.Lock()
        self._stop = threading.Event()
        self.indexing = Indexing()

    def entry(self, document_id: int) -> Entry:
        entry = self._library().record_store.entry(document_id)
        if entry is None or entry.collection != DOCUMENTS.collection:
            raise NotFoundError("The library has no such document. It may have been removed or replaced.")
        return entry

    def add(self, given_name: str, content: BinaryIO, same_name: SameName) -> Entry:
        """It can be found by keyword at once, and is embedded afterwards."""
        library, name = self._library(), safe_path(given_name)
        digest = hashlib.sha256(content.read()).hexdigest()
        content.seek(0)
        with self._changing:
            uploaded = library.record_store.entries(Scope("documents", (self._files.folder,)))
            namesakes = [entry for entry in uploaded if self.name_of(entry) == name]
            new = next((entry for entry in namesakes if entry.sha256 == digest and not entry.error), None)
            if new is None:
                if namesakes and same_name == "refuse":
                    raise ConflictError(
                        f"The library has another version of {name}. Replace it, or keep both."
                    )
                if same_name == "rename":
                    name = _unused(name, set(map(self.name_of, uploaded)))
                new = self._read(self._files.path(self._files.save(name.name, content, name.parent).id))
            if same_name == "replace":
                self._supersede([entry for entry in namesakes if entry != new], new)
        started(self._embed, Scope("documents", (Path(new.location),)))
        return new

    def name_of(self, entry: Entry) -> Path:
        path = Path(entry.location)
        return self._files.name_of(path) if self._files.holds(path) else Path(path.name)

    def recover(self) -> None:
        """Finish reading, removing and embedding what a stopped server had in hand."""
        with contextlib.suppress(ResearchError):  # the library's page says what is wrong with it
            library = self._library()
            with self._changing:
                known = {entry.location for entry in library.record_store.entries(DOCUMENTS)}
                for path in self._files.paths():
                    if library.record_store.left_out([str(path)]):
                        library.finish_removing(str(path))
                    elif str(path) not in known:
                        sync(library.record_store, [path], "documents", library.settings, asked=False)
            library.record_store.database.purge()
            if not all(entry.embedded or entry.error for entry in library.record_store.entries(DOCUMENTS)):
                self._embed(DOCUMENTS)

    def index_again(self) -> None:
        """It returns at once; `indexing` tells how it goes."""
        if self.indexing.status != "running":
            self._stop.clear()
            self.indexing = Indexing("running", "Reading")
            started(self._index)

    def stop_indexing(self) -> None:
        self._stop.set()

    def _read(self, path: Path) -> Entry:
        library = self._library()
        try:
            sync(library.record_store, [path], "documents", library.settings)
        except ResearchError:
            self._files.discard(path)
            raise
        (new,) = library.record_store.entries(Scope("documents", (path,)))
        if new.error:
            library.remove([new])
            raise UnreadableError(f"Cannot read {path.name}: {new.error}.")
        return new

    def _supersede(self, earlier: list[Entry], new: Entry) -> None:
        """The old versions go last, so a fault leaves both rather than neither."""
        record_store = self._library().record_store
        for name, held in collected.holdings(record_store).items():
            if any(entry.id in held for entry in earlier):
                collected.collect(name, [Path(new.location)], record_store.database)
        if earlier:
            self._library().remove(earlier)

    def _embed(self, scope: Scope) -> None:
        self._library().top_up(scope, EMBED_WAIT_SECONDS)

    def _index(self) -> None:
        def progress(phase: str, done: int, total: int) -> None:
            if self._stop.is_set():
                raise _StoppedError
            self.indexing = Indexing("running", phase, done, total)

        outcome = Indexing("failed", problems=("It failed unexpectedly. Try again.",))
        try:
            changes = self._library().reindex(progress)
            unread = (f"{Path(u.location).name}: {u.reason}" for u in changes.unread)
            outcome = Indexing("finished", problems=(*changes.warnings, *unread))
        except _StoppedError:
            outcome = Indexing("stopped")
        except ResearchError as error:
            outcome = Indexing("failed", problems=(str(error),))
        finally:
            self.indexing = outcome


def _unused(name: Path, taken: set[Path]) -> Path:
    numbered = (name.with_stem(f"{name.stem[:140]} ({number})") for number in itertools.count(2))
    return next(choice for choice in itertools.chain([name], numbered) if choice not in taken)

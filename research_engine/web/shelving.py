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
from research_engine.library.shelves import Entry, Scope
from research_engine.library.sync import sync
from research_engine.web.uploads import Uploads, safe_name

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


class Shelver:
    """Its methods block, so they are called in a thread."""

    def __init__(self, library: Callable[[], Library], files: Uploads) -> None:
        self._library, self._files = library, files
        self._changing = threading.Lock()
        self._stop = threading.Event()
        self.indexing = Indexing()

    def entry(self, document_id: int) -> Entry:
        entry = self._library().shelves.entry(document_id)
        if entry is None or entry.collection != DOCUMENTS.collection:
            raise NotFoundError("The library has no such document. It may have been removed or replaced.")
        return entry

    def add(self, given_name: str, content: BinaryIO, same_name: SameName) -> Entry:
        """It can be found by keyword at once, and is embedded afterwards."""
        library, name = self._library(), safe_name(given_name)
        digest = hashlib.sha256(content.read()).hexdigest()
        content.seek(0)
        with self._changing:
            entries = library.shelves.entries(DOCUMENTS)
            if twin := next((e for e in entries if e.sha256 == digest and not e.error), None):
                return twin
            uploaded = [entry for entry in entries if self._files.holds(Path(entry.location))]
            namesakes = [entry for entry in uploaded if Path(entry.location).name == name]
            if namesakes and same_name == "refuse":
                raise ConflictError(f"The library has another version of {name}. Replace it, or keep both.")
            if same_name == "rename":
                name = _unused(Path(name), {Path(entry.location).name for entry in uploaded})
            new = self._read(self._files.path(self._files.save(name, content).id))
            if same_name == "replace":
                self._succeed(namesakes, new)
        started(self._embed, Scope("documents", (Path(new.location),)))
        return new

    def remove(self, entry: Entry) -> None:
        """An uploaded file goes with its entry. Any other stays where it is."""
        self._library().remove([entry])
        self._files.discard(Path(entry.location))

    def take_up(self) -> None:
        """Finish reading and embedding what a stopped server had in hand."""
        with contextlib.suppress(ResearchError):  # the library's page says what is wrong with it
            library = self._library()
            with self._changing:
                known = {entry.location for entry in library.shelves.entries(DOCUMENTS)}
                for path in self._files.paths():
                    if str(path) not in known:
                        sync(library.shelves, [path], "documents", library.settings, asked=False)
            if not all(entry.embedded or entry.error for entry in library.shelves.entries(DOCUMENTS)):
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
            sync(library.shelves, [path], "documents", library.settings)
        except ResearchError:
            self._files.discard(path)
            raise
        (new,) = library.shelves.entries(Scope("documents", (path,)))
        if new.error:
            self.remove(new)
            raise UnreadableError(f"Cannot read {path.name}: {new.error}.")
        return new

    def _succeed(self, earlier: list[Entry], new: Entry) -> None:
        """The old versions go last, so a fault leaves both rather than neither."""
        shelves = self._library().shelves
        for name, held in collected.holdings(shelves).items():
            if any(entry.id in held for entry in earlier):
                collected.collect(name, [Path(new.location)], shelves.database)
        for entry in earlier:
            self.remove(entry)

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


def _unused(name: Path, taken: set[str]) -> str:
    numbered = (f"{name.stem[:140]} ({number}){name.suffix}" for number in itertools.count(2))
    return next(choice for choice in itertools.chain([name.name], numbered) if choice not in taken)

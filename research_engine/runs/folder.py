"""One run's folder. It stands alone and can be moved; a live run holds its lock."""

import dataclasses
import functools
import json
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from research_engine.connections import split_credentials
from research_engine.errors import ConflictError, NotFoundError, StorageError, UnreadableError, UsageError
from research_engine.events import Event, now
from research_engine.records import RESULT_FORMAT, Document, PrintedPage, Request, Result, Source
from research_engine.runs.files import (
    append_line,
    storage_error,
    write_bytes,
    write_json,
    write_text,
    writing,
)

RUN_FORMAT = 1  # of the events and the numbered files
REQUEST_FORMAT = 2
REQUEST = "request.json"
RESULT = "result.json"
EVENTS = "events.jsonl"
JOURNAL = "journal.jsonl"
CHUNKS = "00_retrieved_chunks.json"
DRAFT = "01_draft_report.md"
EVALUATION = "02_evaluation.json"
REPORT = "03_final_report.md"
SUMMARY = "04_run_summary.json"
AUDIT = "05_grounding_audit.json"
SOURCES = "sources"
WORK = "work"
LOCK = ".lock"
DELETED = ".deleted-request.json"
_OURS = (REQUEST, RESULT, EVENTS, JOURNAL, CHUNKS, DRAFT, EVALUATION, REPORT, SUMMARY, AUDIT, SOURCES, WORK)

_ONE_LOOK = threading.Lock()  # or two looks at once would take each other for a run

T = TypeVar("T")
_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)


@dataclasses.dataclass(frozen=True)
class Started:
    """What `request.json` holds."""

    id: str
    started: str
    request: Request
    format: int = REQUEST_FORMAT


class RunFolder:
    """A write that fails is kept in `failure` rather than raised, so that a full disk costs no answer."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        self.failure: StorageError | None = None

    @contextmanager
    def begin(self, run_id: str, request: Request) -> Iterator[None]:
        """Lock the folder for a new run, replacing a run that was there."""
        if os.path.isfile(self.path):
            raise UsageError(f"{self.path} is a file. Give --out a folder.")
        taken = [self.path / name for name in _OURS if os.path.lexists(self.path / name)]
        if taken and not ((self.path / REQUEST).exists() and (self.path / EVENTS).exists()):
            raise UsageError(
                f"{taken[0]} is not from a run and would be replaced. Give --out another folder."
            )
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            for path in reversed(taken):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            write_text(self.path / EVENTS, "")
            started = _adapter(Started).dump_python(Started(run_id, now(), storable(request)))
            write_text(self.path / REQUEST, json.dumps(started, indent=2, default=str) + "\n")
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / LOCK, timeout=0.3)  # long enough to outlast a look by `is_alive`
        if not os.path.isdir(self.path):  # taking the lock would make it again
            raise NotFoundError(f"{self.path} is not there. It may have been deleted.")
        try:
            lock.acquire()
        except Timeout:
            raise ConflictError(f"A run is still working in {self.path}. Wait for it or stop it.") from None
        except OSError as error:
            raise storage_error(self.path, error) from None
        try:
            yield
        finally:
            lock.release()

    def is_alive(self) -> bool:
        if not (self.path / REQUEST).exists():  # taking the lock would make a deleted folder again
            return False
        try:
            with _ONE_LOOK, FileLock(self.path / LOCK, timeout=0):
                return False
        except OSError as error:  # a folder that we may not write to holds no run of ours
            return isinstance(error, Timeout)

    def started(self) -> Started:
        return self._read(REQUEST, Started, REQUEST_FORMAT)

    def result(self) -> Result:
        return dataclasses.replace(self._read(RESULT, Result, RESULT_FORMAT), folder=str(self.path))

    def finished_result(self) -> Result | None:
        result = self.result() if (self.path / RESULT).exists() else None
        return result if result and result.status not in ("failed", "cancelled") else None

    def file(self, name: str) -> Path:
        """A file of the run. Names come from `result.json`, which anyone may have written."""
        path = (self.path / name).resolve()
        if not (path.is_relative_to(self.path.resolve()) and path.is_file()):
            raise UnreadableError(f"{self.path / name} is missing. Restore it, or ask again.")
        return path

    def text(self, name: str) -> str:
        return self.file(name).read_bytes().decode(errors="replace")

    def source_text(self, source: Source) -> str:
        return self.text(source.text_file)

    def delete(self) -> None:
        with self.locked():
            self.mark_deleted()
        shutil.rmtree(self.path, ignore_errors=True)

    def mark_deleted(self) -> None:
        """One step, after which it is no run and has no follow-ups, whatever is left on disk."""
        with writing(self.path):
            if not self.is_deleted:
                (self.path / REQUEST).replace(self.path / DELETED)

    @property
    def is_deleted(self) -> bool:
        return os.path.exists(self.path / DELETED)

    def log(self, event: Event) -> None:
        self.append(EVENTS, dataclasses.asdict(event))

    def append(self, name: str, value: dict[str, Any]) -> None:
        with self._keeping_failure():
            append_line(self.path / name, value)

    def write(self, name: str, content: str | dict[str, Any]) -> None:
        with self._keeping_failure():
            if isinstance(content, str):
                write_text(self.path / name, content)
            else:
                write_json(self.path / name, {"format": RUN_FORMAT} | content)

    def save_page(self, source: Source, page: PrintedPage) -> None:
        with self._keeping_failure():
            name, layout = (
                page_file(source.id, page.number),
                {"width": page.width, "height": page.height, "words": page.words},
            )
            write_bytes(self.path / f"{name}.webp", page.picture)
            write_text(self.path / f"{name}.json", json.dumps({"format": RUN_FORMAT} | layout))

    def save(self, result: Result, documents: list[Document]) -> None:
        """`result.json` goes last: where it exists, all that it points to does."""
        for source, document in zip(result.sources, documents, strict=True):
            self.write(source.text_file, document.text)
            if document.pages or document.places:
                self.write(
                    layout_file(source), {"pages": document.pages, "places": list(map(vars, document.places))}
                )
        self.write(REPORT, result.report)
        if self.failure is None:
            self.write(RESULT, dataclasses.asdict(result))
        if self.failure is None and result.status not in ("failed", "cancelled"):
            (self.path / JOURNAL).unlink(missing_ok=True)

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except StorageError as error:
            self.failure = self.failure or error

    def _read(self, name: str, shape: type[T], known: int) -> T:
        path = self.path / name
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > known:
                raise UnreadableError(f"{path} was written by a newer version. Upgrade research-engine.")
            return cast(T, _adapter(shape).validate_python(stored))
        except FileNotFoundError:
            cure = "If the run was interrupted, `research resume` finishes it."
            raise UnreadableError(f"{path} is missing. {cure}") from None
        except (OSError, ValueError, KeyError, TypeError):
            raise UnreadableError(f"{path} is damaged or unreadable. Restore it, or ask again.") from None


def storable(request: Request) -> Request:
    """Without the passwords in its URLs."""
    return dataclasses.replace(request, urls=tuple(split_credentials(url)[0] for url in request.urls))


def layout_file(source: Source) -> str:
    return f"{SOURCES}/{source.id}.json"


def page_file(source: int, page: int) -> str:
    """Without its suffix."""
    return f"{SOURCES}/{source}-page-{page}"


def new_id() -> str:
    return f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"

"""One run's folder. It stands alone and can be moved; a live run holds its lock.

What replaces stored files is first written whole beside them. One rename, to `_READY`, then decides it: from
there on readers take the new files, and they are moved into place by this run or, after a fault, the next.
"""

import dataclasses
import functools
import json
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from research_engine.core.connections import split_credentials
from research_engine.core.errors import (
    ConflictError,
    NotFoundError,
    StorageError,
    UnreadableError,
    UsageError,
)
from research_engine.core.events import Event, now
from research_engine.core.records import RESULT_FORMAT, Request, Result, Source
from research_engine.runs.files import (
    append_line,
    as_json,
    encoded,
    remove,
    storage_error,
    write_bytes,
    write_shared,
    write_text,
    writing,
)

RUN_FORMAT = 1  # of the events and the numbered files
REQUEST_FORMAT = 3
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
_NEXT = ".next-run"  # where a run works while the folder holds an earlier one
_WRITING = ".saving-run"
_READY = ".saved-run"
# In the order in which they are put in place: where `result.json` exists, all that it points to does.
_OURS = (REQUEST, EVENTS, JOURNAL, CHUNKS, DRAFT, EVALUATION, REPORT, SUMMARY, AUDIT, SOURCES, WORK, RESULT)

_ONE_LOOK = threading.Lock()  # or two looks at once would take each other for a run

Content = bytes | str | dict[str, Any]
T = TypeVar("T")
_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)


@dataclasses.dataclass(frozen=True)
class Started:
    """What `request.json` holds."""

    id: str
    started: str
    request: Request
    format: int = REQUEST_FORMAT
    inputs: dict[str, str] = dataclasses.field(default_factory=dict)  # a batch's digests of what it ran with


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()

    @property
    def place(self) -> Path:
        """Where the run belongs. Its `path` is another until it has replaced the earlier run there."""
        return self.path.parent if self.path.name == _NEXT else self.path

    @property
    def latest(self) -> "RunFolder":
        """The run that was last begun here."""
        return RunFolder(self.path / _NEXT) if os.path.exists(self.path / _NEXT / REQUEST) else self

    @contextmanager
    def begin(
        self, run_id: str, request: Request, inputs: Mapping[str, str] | None = None
    ) -> Iterator["RunFolder"]:
        """Lock the folder, and give the one to work in. An earlier run stays until this one outdoes it."""
        if os.path.isfile(self.path):
            raise UsageError(f"{self.path} is a file. Give --out a folder.")
        taken = [self.path / name for name in _OURS if os.path.lexists(self.path / name)]
        if taken and not self._holds_a_run():
            raise UsageError(
                f"{taken[0]} is not from a run and would be replaced. Give --out another folder."
            )
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            with writing(self.path):
                _settle(self.place)
                remove(self.place / _NEXT / REQUEST)  # from here it is no run, whatever is left
                remove(self.place / _NEXT)
            folder = RunFolder(self.place / _NEXT if os.path.exists(self.place / REQUEST) else self.place)
            started = Started(run_id, now(), storable(request), inputs=dict(inputs or {}))
            fields = _adapter(Started).dump_python(started)
            write_text(folder.path / REQUEST, json.dumps(fields, indent=2, default=str) + "\n")
            yield folder

    @contextmanager
    def resumed(self) -> Iterator["RunFolder"]:
        """Lock the folder, finish a save that was cut short, and give the one to work in."""
        with self.locked():
            with writing(self.path):
                _settle(self.place)
                _settle((folder := RunFolder(self.place).latest).path)
                if folder.finished_result():
                    folder._conclude(finished=True, replaces=folder.path != folder.place)
            yield folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not os.path.isdir(self.path):  # taking the lock would make it again
            raise NotFoundError(f"{self.path} is not there. It may have been deleted.")
        lock = FileLock(self.place / LOCK, timeout=0.3)  # long enough to outlast a look by `is_alive`
        try:
            lock.acquire()
        except Timeout:
            raise ConflictError(f"A run is still working in {self.place}. Wait for it or stop it.") from None
        except OSError as error:
            raise storage_error(self.place, error) from None
        try:
            yield
        finally:
            lock.release()

    def is_alive(self) -> bool:
        if not (self.place / REQUEST).exists():  # taking the lock would make a deleted folder again
            return False
        try:
            with _ONE_LOOK, FileLock(self.place / LOCK, timeout=0):
                return False
        except OSError as error:  # a folder that we may not write to holds no run of ours
            return isinstance(error, Timeout)

    def started(self) -> Started:
        return self._read(REQUEST, Started, REQUEST_FORMAT)

    def result(self) -> Result:
        return dataclasses.replace(self._read(RESULT, Result, RESULT_FORMAT), folder=str(self.path))

    def finished_result(self) -> Result | None:
        result = self.result() if self.has(RESULT) else None
        return result if result and result.is_finished else None

    def has(self, name: str) -> bool:
        return os.path.exists(self.located(name))

    def located(self, name: str) -> Path:
        ready = self.path / _READY
        return (ready if os.path.lexists(ready / name.partition("/")[0]) else self.path) / name

    def file(self, name: str) -> Path:
        """A file of the run. Names come from `result.json`, which anyone may have written."""
        with suppress(OSError, RuntimeError, ValueError):
            path = self.located(name).resolve(strict=True)
            if path.is_relative_to(self.path.resolve()) and path.is_file():
                return path
        raise UnreadableError(f"{self.path / name} is missing. Restore it, or ask again.")

    def text(self, name: str) -> str:
        return self.file(name).read_bytes().decode(errors="replace")

    def source_text(self, source: Source) -> str:
        return self.text(source.text_file)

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
        """Like `write`, it gives up in silence, so that a full disk costs no answer. `save` tells of it."""
        with suppress(StorageError):
            append_line(self.located(name), value)

    def write(self, name: str, content: Content) -> None:
        with suppress(StorageError):
            write_bytes(self.path / name, _bytes(content))

    def yields_to(self, result: Result) -> bool:
        """Whether it may take the place of the saved result. One that was cut short must hold as much."""
        if result.is_finished or not self.has(RESULT):
            return True
        try:
            saved = self.result()
        except UnreadableError:  # a newer version may read it
            return False
        return not saved.is_finished and _extent(result) >= _extent(saved)

    def save(self, result: Result, files: Mapping[str, Content], pool: Path | None = None) -> Result:
        """The result with its files, all or none. It comes back with the folder that it ended up in."""
        earlier, scratch = RunFolder(self.place), self.path / _WRITING
        has_something = result.is_finished or bool(result.sources) or earlier.has(RESULT)
        replaces = self.path != self.place and has_something and earlier.yields_to(result)
        result = dataclasses.replace(result, folder=str(self.place if replaces else self.path))
        with writing(self.path):
            try:
                remove(scratch)
                (scratch / SOURCES).mkdir(parents=True)
                for name, content in {
                    **files,
                    REPORT: result.report,
                    RESULT: dataclasses.asdict(result),
                }.items():
                    if pool and name.startswith(SOURCES):
                        write_shared(scratch / name, _bytes(content), pool)
                    else:
                        write_bytes(scratch / name, _bytes(content))
                scratch.rename(self.path / _READY)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
            _settle(self.path)
            self._conclude(finished=result.is_finished, replaces=replaces)
        return result

    def _conclude(self, *, finished: bool, replaces: bool) -> None:
        if finished:
            remove(self.path / JOURNAL)
        if replaces:
            self.path.rename(self.place / _READY)
            self.path = self.place
            _settle(self.path)

    def _holds_a_run(self) -> bool:
        with suppress(UnreadableError):
            return bool(self.started())
        return self.has(REQUEST) and self.has(EVENTS)

    def _read(self, name: str, shape: type[T], known: int) -> T:
        path = self.path / name
        try:
            stored = json.loads(self.located(name).read_bytes())
            if stored["format"] > known:
                raise UnreadableError(f"{path} was written by a newer version. Upgrade research-engine.")
            return cast(T, _adapter(shape).validate_python(stored))
        except FileNotFoundError:
            advice = "If the run was interrupted, `research resume` finishes it."
            raise UnreadableError(f"{path} is missing. {advice}") from None
        except (OSError, ValueError, KeyError, TypeError):
            raise UnreadableError(f"{path} is damaged or unreadable. Restore it, or ask again.") from None


def _settle(folder: Path) -> None:
    """Move what is ready into place. Cut short anywhere, it can be done again."""
    if not (ready := folder / _READY).is_dir():
        return
    if (ready / RESULT).exists():
        remove(folder / RESULT)
    if (ready / REQUEST).exists():  # it is another run, of which nothing has been moved yet
        for name in _OURS[1:]:
            remove(folder / name)
    for name in _OURS:
        if os.path.lexists(ready / name):
            if (ready / name).is_dir():
                remove(folder / name)
            (ready / name).replace(folder / name)
    remove(ready)


def _extent(result: Result) -> tuple[int, int]:
    return sum(claim.published for claim in result.claims), len(result.sources)


def _bytes(content: Content) -> bytes:
    if isinstance(content, dict):
        content = as_json({"format": RUN_FORMAT} | content)
    return encoded(content) if isinstance(content, str) else content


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

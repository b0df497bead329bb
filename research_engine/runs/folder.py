"""One run's folder. It stands alone and can be moved; a live run holds its lock."""

import dataclasses
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from research_engine.errors import UsageError
from research_engine.events import Event
from research_engine.records import Result
from research_engine.runs.files import append_line, storage_error, write_json, write_text

EVENTS_FORMAT = 1
RESULT = "result.json"
EVENTS = "events.jsonl"
REPORT = "03_final_report.md"
LOCK = ".lock"


class RunFolder:
    def __init__(self, path: Path, run_id: str) -> None:
        self.path = path
        self.id = run_id

    @classmethod
    @contextmanager
    def create(cls, home: Path, out: Path | None = None) -> Iterator[Self]:
        """A locked, empty folder: a new one under `home`, or `out`, replacing a run that was there."""
        run_id = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        folder = cls((out.expanduser() if out else home / "runs" / run_id).absolute(), run_id)
        if folder.path.is_file():
            raise UsageError(f"--out {out} is a file. Name a folder.")
        ours = [folder.path / name for name in (RESULT, EVENTS, REPORT, "sources")]
        if not (folder.path / LOCK).exists() and (taken := [path for path in ours if path.exists()]):
            raise UsageError(
                f"{taken[0]} is not from a run and would be replaced. Give --out another folder."
            )
        with folder.locked():
            for path in ours:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            yield folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise UsageError(f"A run is still working in {self.path}. Wait for it or stop it.") from None
        except OSError as error:
            raise storage_error(self.path, error) from None
        try:
            yield
        finally:
            lock.release()

    def log(self, event: Event) -> None:
        append_line(self.path / EVENTS, dataclasses.asdict(event))

    def save(self, result: Result, texts: list[str]) -> None:
        """`result.json` goes last: where it exists, the sources that it points to do."""
        for source, text in zip(result.sources, texts, strict=True):
            write_text(self.path / source.text_file, text)
        write_text(self.path / REPORT, result.report)
        write_json(self.path / RESULT, dataclasses.asdict(result))

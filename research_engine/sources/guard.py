"""Read bytes in a child process, so that a reader that hangs or explodes costs that file alone."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, cast

import psutil

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, PrintedPage
from research_engine.core.settings import Settings
from research_engine.readers.ocr import find_tesseract

READERS = min(4, os.cpu_count() or 1)
BYTES_A_SECOND = 200_000  # a large file gets more time


class OverLimitError(UnreadableError):
    """A reader was stopped. With other limits, or on a calmer machine, the file may be read."""


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "research_engine.readers.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._last_sign = 0.0
        self._stopped_for = ""

    def read(self, job: dict[str, object], seconds: float, megabytes: int) -> Any:
        assert self.process.stdin and self.process.stdout
        self._last_sign, done = time.monotonic(), threading.Event()
        threading.Thread(target=self._watch, args=(done, seconds, megabytes), daemon=True).start()
        try:
            pickle.dump(job, self.process.stdin)
            self.process.stdin.flush()
            while isinstance(reply := pickle.load(self.process.stdout), str):
                self._last_sign = time.monotonic()
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            raise OverLimitError(self._stopped_for or "it crashed its reader; save it afresh") from None
        finally:
            done.set()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _watch(self, done: threading.Event, seconds: float, megabytes: int) -> None:
        """Memory is watched rather than capped, since only Linux enforces a cap."""
        with contextlib.suppress(psutil.Error):
            while not (self._stopped_for or done.wait(0.05)):
                if time.monotonic() - self._last_sign > seconds:
                    self._stopped_for = f"its reader hung for {seconds:.0f} s (READER_TIMEOUT)"
                elif psutil.Process(self.process.pid).memory_info().rss > megabytes * 10**6:
                    self._stopped_for = f"reading it took more than {megabytes:,} MB (READER_MEMORY_MB)"
            if self._stopped_for:
                self._kill()

    def _kill(self) -> None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children() if self.process.poll() is None else []:
                child.kill()  # Tesseract
        self.process.kill()

    def stop(self) -> None:
        self._kill()
        with contextlib.suppress(OSError):
            self.process.__exit__(None, None, None)


# Starting a reader costs more than most files do, so idle ones serve the whole process.
_idle: list[_Worker] = []
_turns = threading.Semaphore(READERS)


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


def read_guarded(
    body: bytes,
    location: str,
    settings: Settings,
    content_type: str = "",
    *,
    links: bool = False,
    stylesheets: Mapping[str, str] | None = None,
) -> Document:
    job: dict[str, object] = {
        "body": body,
        "location": location,
        "content_type": content_type,
        "links": links,
        "stylesheets": stylesheets,
    }
    job |= {"tesseract": find_tesseract(settings.ocr_languages), "password": settings.file_password}
    return cast(Document, _in_a_worker(job, len(body), settings))


def print_guarded(body: bytes, numbers: Sequence[int], settings: Settings) -> list[PrintedPage]:
    job: dict[str, object] = {"body": body, "numbers": numbers, "password": settings.file_password}
    return cast(list[PrintedPage], _in_a_worker(job, len(body), settings))


def _in_a_worker(job: dict[str, object], size: int, settings: Settings) -> Any:
    with _turns:
        worker = _take()
        try:
            return worker.read(
                job, settings.reader_timeout + size / BYTES_A_SECOND, settings.reader_memory_mb
            )
        except UnreadableError:
            raise
        except BaseException:  # interrupted, so its next reply would belong to this job
            worker.stop()
            raise
        finally:
            _idle.append(worker)


def _take() -> _Worker:
    with contextlib.suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.stop()
        return worker
    return _Worker()

"""Files as a source."""

import dataclasses
import functools
import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from research_engine.errors import UnreadableError
from research_engine.records import Document
from research_engine.runs.folder import EVENTS, REQUEST
from research_engine.settings import Settings
from research_engine.sources.guard import read_guarded
from research_engine.sources.readers import SUFFIXES
from research_engine.sources.readers.text import decode

MAX_FILE_BYTES = 200_000_000
_TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; split it"
# Named as unread rather than passed over, since a person would expect them to be read.
_OTHER_DOCUMENTS = {".doc", ".ppt", ".xls", ".odt", ".odp", ".ods", ".rtf"}


def read_file(path: Path, settings: Settings) -> Document:
    return _read(path, stamp_of(path), settings)


def stamp_of(path: Path | str) -> str:
    """It changes when the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return "unknown"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


@functools.lru_cache(maxsize=4)  # each turn of a conversation reads its files, and OCR takes minutes
def _read(path: Path, _stamp: str, settings: Settings) -> Document:
    return dataclasses.replace(read_guarded(file_bytes(path), str(path), settings), local=True)


def file_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a regular file; for a folder use --data-dir")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError(_TOO_LARGE)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None


def existing(given: Path) -> Path:
    try:
        return Path(given).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError) as error:
        why = getattr(error, "strerror", None) or error
        raise UnreadableError(f"Cannot open {given}: {why}. Check the path.") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines of a user's file that are not blank, with their numbers. `-` is standard input."""
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            body = file.read(MAX_FILE_BYTES + 1)
        if len(body) > MAX_FILE_BYTES:
            raise UnreadableError(_TOO_LARGE)
        lines = re.split("\r\n?|\n", decode(body))
    except (OSError, UnreadableError) as error:
        raise UnreadableError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def documents_in(folder: Path) -> Iterator[Path]:
    """The documents under a folder, in a fixed order. Hidden names and linked folders are skipped."""
    for parent, folders, names in os.walk(folder):
        if parent != str(folder) and {REQUEST, EVENTS} <= set(names):  # a run of ours, which is no evidence
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            if path.suffix.lower() in SUFFIXES | _OTHER_DOCUMENTS:
                yield path

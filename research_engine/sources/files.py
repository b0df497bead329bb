"""Files as a source."""

import dataclasses
import functools
import os
import re
import stat
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document
from research_engine.core.settings import Settings
from research_engine.readers.bundle import kind_of
from research_engine.readers.file import MAX_FILE_BYTES, TOO_LARGE, File
from research_engine.readers.formats import reader_named_by
from research_engine.runs.folder import EVENTS, REQUEST
from research_engine.sources import zotero
from research_engine.sources.guard import read_guarded

# Named as unread rather than counted, since a person would expect them to be read.
_OTHER_DOCUMENTS = {".doc", ".ppt", ".msg", ".pages"}
_HIDDEN = (".", "~$")
_PACKAGES = {"node_modules", "site-packages", "__pycache__"}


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
    return local_document(file_bytes(path), path, settings)


def local_document(body: bytes, path: Path, settings: Settings) -> Document:
    return zotero.described(dataclasses.replace(read_guarded(body, str(path), settings), local=True))


def file_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a regular file; for a folder use --data-dir")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError(TOO_LARGE)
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
            raise UnreadableError(TOO_LARGE)
        lines = re.split("\r\n?|\n", File(body, path).text)
    except (OSError, UnreadableError) as error:
        raise UnreadableError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def documents_in(folder: Path, passed_over: Counter[str] | None = None) -> Iterator[Path]:
    """The documents under a folder, in a fixed order. What else it holds is counted by its kind."""
    passed_over = Counter() if passed_over is None else passed_over

    def unlisted(_: OSError) -> None:
        passed_over["folder that could not be opened"] += 1

    for parent, folders, names in os.walk(folder, onerror=unlisted):
        if parent != str(folder) and {REQUEST, EVENTS} <= set(names):  # a run of ours, which is no evidence
            passed_over["run folder"] += 1
            folders.clear()
            continue
        kinds = {name: _kind_of_folder(Path(parent, name)) for name in sorted(folders)}
        passed_over.update(filter(None, kinds.values()))
        folders[:] = [name for name, kind in kinds.items() if not kind]
        is_a_snapshot = zotero.is_an_attachment(Path(parent)) and any(
            name.endswith(".html") for name in names
        )
        for path in (Path(parent, name) for name in sorted(names)):
            if path.name.startswith(_HIDDEN):
                passed_over["hidden"] += 1
            elif is_a_snapshot and reader_named_by(path) in ("code", "picture"):
                passed_over["part of a saved page"] += 1
            elif is_a_document(path):
                yield path
            else:
                passed_over[kind_of(path)] += 1


def is_a_document(path: Path) -> bool:
    """By its name."""
    is_known = reader_named_by(path) or path.suffix.lower() in _OTHER_DOCUMENTS
    return bool(is_known) and not path.name.startswith(_HIDDEN)


def is_passed_over(relative: Path) -> bool:
    """Whether a path below a folder lies where `documents_in` does not look."""
    return any(part.startswith(".") or part in _PACKAGES for part in relative.parts)


def _kind_of_folder(path: Path) -> str:
    """Of one that is not entered."""
    if path.name.startswith("."):
        return "hidden"
    return "folder of packages" if path.name in _PACKAGES else "linked folder" * path.is_symlink()

"""Check a request before any work starts, and settle where it will look."""

import dataclasses
from pathlib import Path
from typing import get_args

from research_engine.errors import UnreadableError, UsageError
from research_engine.records import Depth, Request
from research_engine.sources.addresses import is_url
from research_engine.sources.files import MAX_FILE_BYTES, documents_in
from research_engine.sources.readers.text import one_line

MAX_QUESTION_CHARS = 4000
DEFAULT_FOLDER = Path("data")


def settle(request: Request) -> Request:
    """The request with a clean question, absolute paths, and `web` decided."""
    question = checked_question(request.question)
    if request.depth not in get_args(Depth):
        raise UsageError(f"The depth must be one of {', '.join(get_args(Depth))}, not {request.depth!r}.")
    files = tuple(dict.fromkeys(map(_checked_file, request.files)))
    folders = tuple(dict.fromkeys(map(_checked_folder, request.data_dirs)))
    if not all(map(is_url, request.urls)):
        raise UsageError(
            "--url takes an address that starts with http:// or https://. For a file use --file."
        )
    named = bool(files or folders or request.urls)
    if not named and any(documents_in(DEFAULT_FOLDER)):
        folders = (DEFAULT_FOLDER.resolve(),)
    web = not named if request.web is None else request.web
    if not (web or named or folders):
        raise UsageError("There is nowhere to look. Add --file, --data-dir or --url, or leave out --no-web.")
    return dataclasses.replace(request, question=question, files=files, data_dirs=folders, web=web)


def checked_question(text: str) -> str:
    if len(text) > MAX_QUESTION_CHARS:
        raise UsageError(
            f"The question has {len(text):,} characters and the limit is {MAX_QUESTION_CHARS:,}. "
            "Put long material in a file and pass it with --file."
        )
    if not any(map(str.isalnum, text)):
        raise UsageError('The question is empty. Try: research "Who designed the Brooklyn Bridge?"')
    return one_line(text)


def _existing(given: Path) -> Path:
    try:
        return Path(given).expanduser().resolve(strict=True)
    except (OSError, RuntimeError) as error:
        why = getattr(error, "strerror", None) or error
        raise UnreadableError(f"Cannot open {given}: {why}. Check the path.") from None


def _checked_file(given: Path) -> Path:
    path = _existing(given)
    if path.is_dir():
        raise UsageError(f"{given} is a folder. Use --data-dir for it.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"{given} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return path


def _checked_folder(given: Path) -> Path:
    path = _existing(given)
    if not path.is_dir():
        raise UsageError(f"{given} is a file. Use --file for it.")
    if not any(documents_in(path)):
        raise UnreadableError(f"{given} holds no text, Markdown, HTML or PDF file. Name another folder.")
    return path

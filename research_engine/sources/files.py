"""Files as a source."""

import dataclasses
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from research_engine.errors import UnreadableError
from research_engine.records import Document
from research_engine.sources.readers import SUFFIXES, read_bytes

MAX_FILE_BYTES = 200_000_000
# Named as unread rather than passed over, since a person would expect them to be read.
_OTHER_DOCUMENTS = {".docx", ".doc", ".pptx", ".xlsx", ".odt", ".epub", ".rtf"}


def read_file(path: Path) -> Document:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a regular file; for a folder use --data-dir")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; split it")
        body = path.read_bytes()
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None
    return dataclasses.replace(read_bytes(body, str(path)), local=True)


def documents_in(folder: Path) -> Iterator[Path]:
    """The documents under a folder, in a fixed order. Hidden names and linked folders are skipped."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES | _OTHER_DOCUMENTS:
                yield path

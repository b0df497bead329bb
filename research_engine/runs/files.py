"""Writing files so that a reader, or a crash, never sees half of one."""

import contextlib
import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from research_engine.core.errors import StorageError, UnreadableError


def write_text(path: Path, text: str) -> None:
    write_bytes(path, encoded(text))


def write_json(path: Path, value: Any) -> None:
    write_text(path, as_json(value))


def write_bytes(path: Path, content: bytes) -> None:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(path, content)


def write_output(path: Path, content: bytes) -> None:
    """To a path that a user named, which may be a link, a pipe or a device, or protected from writing."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        elif path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        else:
            _replace(Path(os.path.realpath(path)), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. Give another path.") from None


def write_shared(path: Path, content: bytes, pool: Path) -> None:
    """As a hard link to the pool's file of the same content, where the file system has links."""
    twin = pool / hashlib.sha256(content).hexdigest()
    with contextlib.suppress(OSError):
        if twin.read_bytes() == content:  # an edit through any link changes them all
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(twin, path)
            return
    write_bytes(path, content)
    with contextlib.suppress(OSError):
        pool.mkdir(exist_ok=True)
        twin.unlink(missing_ok=True)
        os.link(path, twin)


def _replace(path: Path, content: bytes) -> None:
    scratch = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with scratch.open("xb") as file:
            with contextlib.suppress(OSError):  # there may be no earlier file, or no modes
                shutil.copymode(path, scratch)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name with no content
        scratch.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            scratch.unlink()
        raise


def encoded(text: str) -> bytes:
    return text.encode("utf-8", errors="replace")


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def append_line(path: Path, value: Any) -> None:
    """Add one JSON line, on a line of its own even if a crash tore the last one."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            torn = file.tell() > 0 and file.seek(-1, 2) >= 0 and file.read(1) != b"\n"
            file.write(b"\n" * torn + json.dumps(value).encode() + b"\n")


def read_lines(path: Path) -> list[dict[str, Any]]:
    """The whole lines of a file that `append_line` wrote."""
    values = []
    try:
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                with contextlib.suppress(ValueError):
                    values.append(json.loads(line))
    except OSError as error:
        raise UnreadableError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None
    return [value for value in values if isinstance(value, dict)]


def remove(path: Path) -> None:
    """A file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_error(path, error) from None


def storage_error(path: Path, error: OSError) -> StorageError:
    return StorageError(
        f"Cannot write {path}: {error.strerror or error}. Free some space, or choose a folder "
        "that you may write to with --out or RESEARCH_HOME."
    )

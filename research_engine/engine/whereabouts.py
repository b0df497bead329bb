"""What has become of a file that an earlier run read: it may have been renamed, or deleted."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from research_engine.core.errors import UnreadableError
from research_engine.core.records import OnDisk, Source
from research_engine.core.settings import Settings
from research_engine.library.absence import was_deleted
from research_engine.sources.files import documents_in, read_file

MOST_READ = 20  # of the files that might be it


def on_disk(location: str) -> OnDisk | None:
    try:
        status = (path := Path(location)).stat()
        with os.scandir(path.parent) as entries:
            alone = all(entry.name == path.name or entry.name.startswith(".") for entry in entries)
    except (OSError, ValueError):
        return None
    return OnDisk(status.st_size, status.st_dev, alone)


def is_deleted(location: str, then: OnDisk | None) -> bool:
    """An empty folder may be a mount point, unless it held nothing else and is still on the same drive."""
    with contextlib.suppress(OSError):
        if then and then.alone and (folder := Path(location).parent).stat().st_dev == then.device:
            return Path(location).name not in os.listdir(folder)
    return was_deleted(location)


def renamed(source: Source, folders: Sequence[Path], settings: Settings) -> Path | None:
    """If its file is not there, one with the same text: beside where it was, or under these folders."""
    if os.path.lexists(old := Path(source.location)):
        return None
    alike: dict[Path, float] = {}
    for path in (*old.parent.glob("[!.]*"), *(file for folder in folders for file in documents_in(folder))):
        with contextlib.suppress(OSError):
            status = path.stat()
            if status.st_size == source.on_disk.size if source.on_disk else path.suffix == old.suffix:
                alike[path] = status.st_ctime  # which a renaming sets
    for path in sorted(alike, key=lambda path: (path.name != old.name, -alike[path]))[:MOST_READ]:
        with contextlib.suppress(UnreadableError):
            if hashlib.sha256(read_file(path, settings).text.encode()).hexdigest() == source.sha256:
                return path
    return None

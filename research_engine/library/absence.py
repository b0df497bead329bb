"""Tell a deleted file from one whose drive is not there."""

import functools
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from research_engine.library.records import Entry


def device_of(path: Path) -> str:
    """The drive that it lies on, as a stamp has it; empty if it is not there."""
    try:
        return str(os.stat(path).st_dev)
    except OSError:
        return ""


def deleted_and_away(
    known: Mapping[str, Entry], found: Collection[str], roots: Sequence[Path]
) -> tuple[list[Entry], Counter[Path]]:
    """The entries whose files were deleted; and how many are out of reach below each folder."""
    # A drive may have another number each time that it is mounted, so its other files vouch for it.
    at_hand = {_device(entry) for place, entry in known.items() if place in found}
    deleted, away, given, is_empty = [], Counter[Path](), set(roots), functools.cache(_is_empty)

    def is_deleted(entry: Entry, folder: Path) -> bool:
        """`folder` is the nearest above it that exists. If that is empty, it may be a mount point."""
        file, empty = Path(entry.location), is_empty(folder)
        is_a_root = folder in given or (file in given and folder == file.parent)
        if empty is None or (given.isdisjoint(folder.parents) and (empty or not is_a_root)):
            return False  # all of its root is gone
        return (device in at_hand or device == device_of(folder)) if (device := _device(entry)) else not empty

    for place, entry in known.items():
        if place in found or os.path.exists(place):  # a hidden file may have been named
            continue
        above = _nearest_folder(place)
        if _is_missing(place) and is_deleted(entry, above):
            deleted.append(entry)
        else:
            away[above] += 1
    return deleted, away


def was_deleted(place: str) -> bool:
    """Of a file whose drive was not noted: its own folder must be there, and hold something."""
    return _is_missing(place) and _is_empty(Path(place).parent) is False


def has_left(place: str, stamp: str, devices: Collection[str]) -> bool:
    """Of a file whose content has turned up on these drives. If its own is away, that may be a backup."""
    device = stamp.partition("@")[2]
    if not device:
        return was_deleted(place)
    return _is_missing(place) and (device in devices or device == device_of(_nearest_folder(place)))


def _device(entry: Entry) -> str:
    return entry.stamp.partition("@")[2]


def _nearest_folder(place: str) -> Path:
    """On Windows, not even the drive's letter may be there."""
    return next(filter(os.path.exists, Path(place).parents), Path(Path(place).anchor))


def _is_missing(place: str) -> bool:
    try:
        os.stat(place)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _is_empty(folder: Path) -> bool | None:
    """None if it cannot be listed."""
    try:
        return all(name.startswith(".") for name in os.listdir(folder))
    except OSError:
        return None

"""The one folder that the agent may write in."""

from pathlib import Path, PurePosixPath, PureWindowsPath

from research_engine.core.errors import StorageError, UsageError
from research_engine.runs.files import write_text


def write_inside(root: Path, name: str, content: str) -> None:
    """Raises `UsageError` for a path that is absolute, climbs, or passes through a link."""
    windows = PureWindowsPath(name)  # splits on both separators, and knows drives
    parts = windows.parts
    if (
        not parts
        or windows.anchor
        or PurePosixPath(name).is_absolute()
        or ".." in parts
        or ":" in name
        or "\0" in name
    ):
        raise UsageError("the path must be relative, without `..`.")
    try:
        if any(root.joinpath(*parts[:depth]).is_symlink() for depth in range(len(parts) + 1)):
            raise UsageError("the path passes through a link.")
        write_text(root.joinpath(*parts), content)
    except (OSError, StorageError, UnicodeError):
        raise UsageError("that path cannot be written. Use a plain file name.") from None

"""Where the home keeps files that were sent to a server. Each has a folder of its own, named by its id."""

import re
import shutil
from pathlib import Path

ATTACHED, LIBRARY_FILES = "uploads", "library-files"
ID = re.compile("[0-9a-f]{16}")
_IN_ANY_HOME = re.compile(
    rf"(?:[A-Za-z]:)?(?=[/\\]).*[/\\](?:{ATTACHED}|{LIBRARY_FILES})[/\\]{ID.pattern}[/\\]"
)


def is_upload(location: str) -> bool:
    """By its look alone, for a report, which may be far from the home that it was made in."""
    return bool(_IN_ANY_HOME.match(location))


class UploadFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._prefix = str(self.folder)

    def holds(self, location: Path | str) -> bool:
        if not str(location).startswith(self._prefix):  # a scan asks of every file in the library
            return False
        return self.folder in (path := Path(location)).parent.parents and ".." not in path.parts

    def discard(self, location: Path | str) -> None:
        """If it is one of ours."""
        if self.holds(location):
            shutil.rmtree(self.folder / Path(location).relative_to(self.folder).parts[0], ignore_errors=True)

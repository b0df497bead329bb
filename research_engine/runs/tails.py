"""Follow the events that runs write, whichever process they are in."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from research_engine.core.events import Event
from research_engine.runs.folder import EVENTS, RunFolder
from research_engine.runs.history import run_folders


class Tail:
    def __init__(self, folder: RunFolder, offset: int = 0) -> None:
        self._folder, self.offset = folder, offset
        self.ended = False

    def read(self) -> list[Event]:
        """The whole lines since the last call. Torn ones are skipped."""
        self.ended = not self._folder.is_alive()  # asked first, so that the last events are still read
        events = []
        with contextlib.suppress(OSError), self._file().open("rb") as file:
            file.seek(self.offset)
            for line in file.read().split(b"\n")[:-1]:
                self.offset += len(line) + 1
                with contextlib.suppress(ValueError, TypeError):
                    events.append(Event(**json.loads(line)))
        return events

    def _file(self) -> Path:
        """A run takes its events along when it replaces an earlier one."""
        return (self._folder if self._folder.path.exists() else RunFolder(self._folder.place)).located(EVENTS)


def follow(folder: RunFolder) -> Iterator[Event]:
    """Every event so far, then each new one until the run is no longer alive."""
    tail = Tail(folder.latest)
    while not tail.ended:
        yield from tail.read()
        time.sleep(0.2 * (not tail.ended))


class Tails:
    """All the runs under a home. Those that have ended by now are passed over, unless they are resumed."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._tails = {
            file: Tail(folder, 0 if folder.is_alive() else size) for folder, file, size in _logs(home)
        }

    def read(self) -> list[Event]:
        events = []
        for folder, file, size in _logs(self._home):
            tail = self._tails.setdefault(file, Tail(folder))
            if size > tail.offset:
                events += tail.read()
        return sorted(events, key=lambda event: event.timestamp)


def _logs(home: Path) -> Iterator[tuple[RunFolder, tuple[Path, int], int]]:
    """Each run, which file its events are in, and their size. A batch may put another run in a folder."""
    for folder in run_folders(home):
        try:
            file = (folder.path / EVENTS).stat()
        except OSError:
            continue
        yield folder, (folder.path, file.st_ino), file.st_size

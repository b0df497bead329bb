"""The runs under RESEARCH_HOME, and following their events."""

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from research_engine.errors import UnreadableError
from research_engine.events import Event
from research_engine.runs.folder import EVENTS, REQUEST, RESULT, RunFolder


@dataclass(frozen=True)
class Entry:
    id: str
    started: str
    status: str  # a result's, or "running", "interrupted" or "damaged"
    question: str
    folder: str


def history(home: Path) -> list[Entry]:
    """Newest first."""
    entries = (_entry(RunFolder(request.parent)) for request in (home / "runs").glob(f"*/{REQUEST}"))
    return sorted(entries, key=lambda entry: entry.started, reverse=True)


def _entry(folder: RunFolder) -> Entry:
    try:
        run = folder.started()
        ended = folder.result().status if (folder.path / RESULT).exists() else "interrupted"
    except UnreadableError:
        return Entry(folder.path.name, "", "damaged", "", str(folder.path))
    return Entry(
        run.id, run.started, "running" if folder.is_alive() else ended, run.request.question, str(folder.path)
    )


def follow(folder: RunFolder) -> Iterator[Event]:
    """Every event so far, then each new one until the run is no longer alive. Torn lines are skipped."""
    try:
        file = (folder.path / EVENTS).open("rb")
    except OSError as error:
        raise UnreadableError(f"Cannot read {folder.path / EVENTS}: {error.strerror}.") from None
    with file:
        pending, alive = b"", True
        while alive:
            alive = folder.is_alive()  # asked first, so that the last events are still read
            *lines, pending = (pending + file.read()).split(b"\n")
            for line in lines:
                event = None
                with contextlib.suppress(ValueError, TypeError):
                    event = Event(**json.loads(line))
                if event:
                    yield event
            time.sleep(0.2 * alive)

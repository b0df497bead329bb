"""The runs under RESEARCH_HOME, and following their events."""

import contextlib
import glob
import json
import os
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
    requests = (
        path for place in ("runs/*", "batches/*/*") for path in glob.glob(f"{place}/{REQUEST}", root_dir=home)
    )
    entries = (_entry(RunFolder((home / request).parent)) for request in requests)
    return sorted(entries, key=lambda entry: entry.started, reverse=True)


def find_run(home: Path, name: str) -> RunFolder:
    """A run by its folder, its id, or the start or end of its id."""
    folder = RunFolder(Path(name))
    if os.path.isfile(folder.path / REQUEST) or os.path.isfile(folder.path / RESULT):
        return folder
    close = [
        entry for entry in history(home) if name and (entry.id.startswith(name) or entry.id.endswith(name))
    ]
    if len(close) == 1:
        return RunFolder(Path(close[0].folder))
    problem = f"{len(close)} runs match {name}" if close else f"{name} is neither a run's id nor its folder"
    raise UnreadableError(
        f"{problem}. `research runs` lists the runs; one made with --out goes by its folder."
    )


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

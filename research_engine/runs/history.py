"""The runs under RESEARCH_HOME."""

import glob
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from research_engine.core.errors import NotFoundError, UnreadableError
from research_engine.core.records import FINISHED
from research_engine.runs.folder import DELETED, REQUEST, RESULT, RunFolder

_STATUS = re.compile(rb'\n  "status": "(\w+)",')
_END = b"\n}\n"  # which stands nowhere else in an indented file
_HEAD_BYTES = 2000


@dataclass(frozen=True)
class Entry:
    id: str
    started: str
    status: str  # a result's, or "running", "interrupted" or "damaged"
    question: str
    folder: str


def run_folders(home: Path) -> list[RunFolder]:
    return [RunFolder(Path(place)) for place in _places(home)]


def deleted_folders(home: Path) -> list[Path]:
    """What a delete that was cut short has left."""
    return list(map(Path, _places(home, DELETED)))


def _places(home: Path, holding: str = REQUEST) -> list[str]:
    """As strings, since a thousand `Path`s cost more than reading their runs."""
    root = glob.escape(str(home.absolute()))
    found = (
        place for pattern in ("runs/*", "batches/*/*") for place in glob.glob(os.path.join(root, pattern))
    )
    return [place for place in found if os.path.isfile(os.path.join(place, holding))]


def history(home: Path) -> list[Entry]:
    """Newest first."""
    return sorted(map(entry_of, _places(home)), key=lambda entry: entry.started, reverse=True)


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


def latest_repeat(home: Path, folder: RunFolder) -> RunFolder:
    """The last finished run that asked this one again, at first hand or not; else this one."""
    line, latest = {str(folder.path)}, folder
    question = folder.started().request.question
    for entry in reversed(history(home)):
        repeat = RunFolder(Path(entry.folder))
        if (
            entry.question == question
            and entry.status in FINISHED
            and repeat.started().request.earlier in line
        ):
            line.add(entry.folder)
            latest = repeat
    return latest


def run_with_id(home: Path, run_id: str) -> RunFolder:
    """For callers that may not name a path. A conversation's turns are runs too, though not listed."""
    if re.fullmatch(r"[\w-]{1,64}", run_id, re.A):
        if os.path.isfile(home / "runs" / run_id / REQUEST):
            return RunFolder(home / "runs" / run_id)
        for turn in home.glob(f"chats/*/{run_id}/{REQUEST}"):
            return RunFolder(turn.parent)
        for entry in history(home):
            if entry.id == run_id:
                return RunFolder(Path(entry.folder))
    raise NotFoundError("There is no run with that id. It may have been deleted.")


def entry_of(folder: str) -> Entry:
    """It reads little and validates nothing, since a history may have thousands of runs."""
    try:
        with open(os.path.join(folder, REQUEST), "rb", buffering=0) as file:
            run = json.loads(file.read())
        status = _status(folder)
        # A run that has finished is never taken up again.
        alive = status in ("interrupted", "failed", "cancelled") and RunFolder(Path(folder)).is_alive()
        return Entry(
            run["id"],
            run["started"],
            "running" if alive else status,
            run["request"]["question"],
            folder,
        )
    except (OSError, ValueError, KeyError, TypeError):
        return Entry(os.path.basename(folder), "", "damaged", "", folder)


def _status(folder: str) -> str:
    try:
        with open(os.path.join(folder, RESULT), "rb", buffering=0) as file:
            stated = _STATUS.search(file.read(_HEAD_BYTES))
            if stated and file.seek(-len(_END), os.SEEK_END) and file.read() == _END:
                return stated[1].decode()
        return RunFolder(Path(folder)).result().status
    except FileNotFoundError:
        return "interrupted"
    except (OSError, UnreadableError):
        return "damaged"

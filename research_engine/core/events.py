"""The one stream of events that feeds the terminal, the log and any program that listens."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from research_engine.core.records import Status

Stage = Literal[
    "start",
    "plan",
    "search",
    "ingest",
    "select",
    "synthesize",
    "verify",
    "critique",
    "revise",
    "agent",
    "finalize",
]

AGENTS: dict[Stage, str] = {
    "start": "planner",
    "plan": "planner",
    "search": "researcher",
    "ingest": "researcher",
    "select": "researcher",
    "synthesize": "writer",
    "verify": "verifier",
    "critique": "critic",
    "revise": "reviser",
    "agent": "researcher",
    "finalize": "writer",
}


@dataclass(frozen=True)
class Event:
    """One step of a run. `data["message"]` says it in words; other keys depend on `kind`."""

    seq: int
    timestamp: str
    run: str
    stage: Stage
    agent: str
    kind: str
    data: dict[str, Any]


Listener = Callable[[Event], None]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Events:
    def __init__(self, run: str, listeners: Iterable[Listener], last_seq: int = 0) -> None:
        self.run = run
        self._listeners = list(listeners)
        self._seq = last_seq
        self._last_progress = 0.0
        self._closed = False

    def progress(self, stage: Stage, message: str) -> None:
        """A sign of life, which is dropped if the last one was under a second ago."""
        if time.monotonic() - self._last_progress >= 1:
            self._last_progress = time.monotonic()
            self.emit(stage, "progress", message)

    def queued(self, place: int) -> None:
        self.emit("start", "queued", f"Waiting for the model: number {place} in the queue", place=place)

    def emit(self, stage: Stage, kind: str, message: str, **data: Any) -> None:
        if not self._closed:
            self._send(stage, kind, {"message": message, **data})

    def close(self) -> None:
        """Only `finish` is heard from here on, though a thread of a stopped run may still speak."""
        self._closed = True

    def finish(self, status: Status, error: str | None, folder: Path) -> None:
        message = {"failed": f"Failed: {error}", "cancelled": "Stopped"}.get(status, f"Saved in {folder}")
        self._send("finalize", "finished", {"message": message, "status": status, "error": error})

    def _send(self, stage: Stage, kind: str, data: dict[str, Any]) -> None:
        self._seq += 1
        event = Event(self._seq, now(), self.run, stage, AGENTS[stage], kind, data)
        for listener in self._listeners:
            listener(event)

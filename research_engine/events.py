"""The one stream of events that feeds the terminal, the log and any program that listens."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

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
        self._run = run
        self._listeners = list(listeners)
        self._seq = last_seq
        self._last_progress = 0.0

    def progress(self, stage: Stage, message: str) -> None:
        """A sign of life, which is dropped if the last one was under a second ago."""
        if time.monotonic() - self._last_progress >= 1:
            self._last_progress = time.monotonic()
            self.emit(stage, "progress", message)

    def queued(self, place: int) -> None:
        self.emit("start", "queued", f"Waiting for the model: number {place} in the queue", place=place)

    def emit(self, stage: Stage, kind: str, message: str, **data: Any) -> None:
        self._seq += 1
        event = Event(self._seq, now(), self._run, stage, AGENTS[stage], kind, {"message": message, **data})
        for listener in self._listeners:
            listener(event)

"""What a flow has to work with."""

from dataclasses import dataclass

from research_engine.checking.checker import Checker
from research_engine.core import thresholds
from research_engine.core.events import Events
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.flow.writer import Writer
from research_engine.retrieval.collector import Collector
from research_engine.retrieval.finder import Finder
from research_engine.runs.folder import RunFolder


@dataclass(frozen=True)
class Services:
    request: Request
    settings: Settings
    events: Events
    writer: Writer
    collector: Collector
    finder: Finder
    checker: Checker
    folder: RunFolder | None

    @property
    def rounds(self) -> int:
        """Of research into gaps."""
        return thresholds.ROUNDS[self.request.depth] if self.request.rounds is None else self.request.rounds

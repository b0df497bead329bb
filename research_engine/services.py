"""What a flow has to work with."""

from dataclasses import dataclass

from research_engine.checking.checker import Checker
from research_engine.events import Events
from research_engine.gather.collector import Collector
from research_engine.inference.encoders import Spotter
from research_engine.runs.folder import RunFolder
from research_engine.settings import Settings
from research_engine.writer import Writer


@dataclass(frozen=True)
class Services:
    settings: Settings
    events: Events
    writer: Writer
    collector: Collector
    checker: Checker
    spotter: Spotter | None
    folder: RunFolder | None

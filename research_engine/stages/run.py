"""What the stages share: the services, and all that a run has gathered so far."""

from dataclasses import dataclass, field

from research_engine import thresholds
from research_engine.checking.checker import Checker
from research_engine.events import Events, Stage
from research_engine.inference.chat import Call, ChatModel, Reply
from research_engine.inference.encoders import Ranker
from research_engine.inference.speed import Speedometer, evidence_budget
from research_engine.records import Finding, Request, Status, Unread, Usage
from research_engine.retrieval.index import Index
from research_engine.settings import Settings
from research_engine.sources.searcher import Searcher


@dataclass(frozen=True)
class Models:
    """Loaded once, and shared by any number of runs."""

    writer: ChatModel
    speedometer: Speedometer
    ranker: Ranker
    checker: Checker
    notes: tuple[str, ...] = ()  # what is missing, for the report to say


@dataclass
class Gathered:
    """Everything that the result is made from. It is whole at any moment, so a stopped run keeps it."""

    status: Status = "not_found"
    index: Index = field(default_factory=Index)
    findings: list[Finding] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    unread: dict[str, Unread] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


@dataclass
class Run:
    request: Request
    settings: Settings
    models: Models
    searchers: list[Searcher]
    events: Events
    gathered: Gathered
    budget: int = field(init=False)  # tokens of evidence for one call
    tried: set[str] = field(default_factory=set)
    pages_fetched: int = 0

    def __post_init__(self) -> None:
        context = self.models.writer.endpoint.context
        self.budget = evidence_budget(self.models.speedometer.speed(), context, self.settings.evidence_tokens)

    @property
    def scale(self) -> float:
        """How much more to read than at the smallest budget: from 1 to about 4.5."""
        return float(max(1.0, self.budget / thresholds.EVIDENCE_TOKENS[0]) ** 0.5)

    async def ask(self, stage: Stage, call: Call) -> Reply:
        reply = await self.models.writer.complete(call, lambda text: self.events.progress(stage, text))
        self.models.speedometer.record(reply.prompt_speed)
        usage = self.gathered.usage
        usage.model_calls += reply.requests
        usage.prompt_tokens += reply.prompt_tokens
        usage.completion_tokens += reply.completion_tokens
        usage.model_seconds = round(usage.model_seconds + reply.seconds, 2)
        return reply

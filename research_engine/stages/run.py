"""What the stages share: the services, and all that a run has gathered so far."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from research_engine import thresholds
from research_engine.checking.checker import Checker
from research_engine.errors import ServiceError
from research_engine.events import Events, Stage
from research_engine.inference.chat import Call, ChatModel, Reply
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.encoders import Ranker, Similarity, Spotter
from research_engine.inference.speed import Speedometer, evidence_budget
from research_engine.records import (
    Document,
    Evaluation,
    Finding,
    Passage,
    Request,
    Role,
    Status,
    Unread,
    Usage,
)
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import NAMES, detect
from research_engine.retrieval.multilingual import LanguageRanker
from research_engine.runs.folder import RunFolder
from research_engine.runs.journal import Journal
from research_engine.settings import Settings
from research_engine.sources.pages import Pages
from research_engine.sources.searcher import Searcher

_REPLY = TypeAdapter(Reply)
_NUMBER = TypeAdapter(int)
_INSTRUCTION_TOKENS = 130


@dataclass(frozen=True)
class Models:
    """Loaded once, and shared by any number of runs."""

    writer: ChatModel
    speedometer: Speedometer
    ranker: Ranker
    similarity: Callable[[], Similarity | None]  # loaded only when another language turns up
    checker: Checker
    spotter: Spotter | None = None
    notes: tuple[str, ...] = ()  # what is missing, for the report to say


@dataclass(frozen=True)
class Mark:
    """The spotter's answer to a look-up. No words means that the evidence holds none."""

    words: str
    sentence: Passage | None = None  # where they stand, if one source should hold the whole answer
    sure: bool = False


@dataclass(eq=False)
class Part:
    """One question of the report, from its evidence to its checked sentences."""

    question: str
    heading: str | None = None
    role: Role = "findings"
    about: str | None = None  # in a comparison, the item that all its evidence must mention
    cell: tuple[str, str] | None = None  # item and criterion
    private: bool = False  # written by a model that had seen local text, so never a web query
    from_outline: bool = False  # its candidates are a source's own section, not a ranking
    follows_up: bool = False  # a gap that the critic raised, rather than part of the question
    related_only: bool = False  # it holds a related fact, not an answer
    candidates: list[Passage] = field(default_factory=list)  # best first
    trail: list[Passage] = field(default_factory=list)  # sentences that lead from source to source
    pack: list[Passage] = field(default_factory=list)
    mark: Mark | None = None
    draft: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def published(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.published]

    @property
    def is_gap(self) -> bool:
        """It has no claim, and not because other sections took the sentences that bear on it."""
        if self.related_only:
            return True
        relevant = bool(self.candidates) and self.candidates[0].score >= thresholds.CONFIDENT
        tried = self.role == "answer" or (bool(self.findings) and not self.follows_up)
        return not self.published and (tried or not relevant)


@dataclass
class Gathered:
    """Everything that the result is made from. It is whole at any moment, so a stopped run keeps it."""

    status: Status = "not_found"
    index: Index = field(default_factory=Index)
    numbered: list[Document] = field(default_factory=list)  # an earlier run's sources, in its order
    parts: list[Part] = field(default_factory=list)
    disagreements: list[tuple[Passage, Passage]] = field(default_factory=list)
    evaluation: Evaluation | None = None
    rounds: int = 0
    revisions: int = 0
    revised: bool = False
    queries: list[str] = field(default_factory=list)
    unread: dict[str, Unread] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    surveyed: tuple[int, set[str]] | None = None  # a collection's size, and where its relevant documents are

    @property
    def sections(self) -> list[Part]:
        return [part for part in self.parts if part.role in ("answer", "findings")]

    @property
    def findings(self) -> list[Finding]:
        return [finding for part in self.parts for finding in part.findings]


@dataclass
class Run:
    request: Request
    settings: Settings
    models: Models
    searchers: list[Searcher]
    pages: Pages
    events: Events
    gathered: Gathered
    folder: RunFolder | None = None
    today: str = field(default_factory=lambda: datetime.date.today().isoformat())
    budget: int = thresholds.EVIDENCE_TOKENS[0]  # tokens of evidence for one call
    tried: set[str] = field(default_factory=set)
    redirects: dict[str, str] = field(default_factory=dict)  # where each page that was read turned out to be
    pages_fetched: int = 0
    searched: bool = False
    search_failure: ServiceError | None = None

    def __post_init__(self) -> None:
        self.journal = Journal(self.folder)
        self.ranker = LanguageRanker(self.models.ranker, self.models.similarity)
        self.language = self.request.language or detect(self.request.question)
        self.language_name = NAMES[self.language]

    @property
    def scale(self) -> float:
        """How much more to read and write than at the smallest budget: from 1 to about 4.5."""
        return float(max(1.0, self.budget / thresholds.EVIDENCE_TOKENS[0]) ** 0.5)

    @property
    def in_language(self) -> str:
        """An addition to a writer's prompt. An English run needs none."""
        plain = self.language == detect(self.request.question) == "en"
        return "" if plain else f"\nWrite in {self.language_name}."

    async def size_up(self) -> None:
        """Set the budget from the server's latest speed. A resumed run gets the one it had."""

        async def measure() -> int:
            context = self.models.writer.endpoint.context
            return evidence_budget(self.models.speedometer.speed(), context, self.settings.evidence_tokens)

        self.budget = await self.journal.once("budget", _NUMBER, measure)

    def affords(self, prompt: object = "", calls: int = 1) -> bool:
        """Whether optional calls still fit the report's allowance. Asking for rounds or words lifts it."""
        if self.request.rounds is not None or self.request.words or self.request.mode == "agent":
            return True
        budget = max(self.budget, thresholds.EVIDENCE_TOKENS[0])
        cost = calls * (max(estimate_tokens(str(prompt)), budget) + _INSTRUCTION_TOKENS)
        summary = budget + _INSTRUCTION_TOKENS
        allowance = budget * thresholds.REPORT_PACKS[self.request.depth]
        return self.gathered.usage.prompt_tokens + cost + summary <= allowance

    async def ask(self, stage: Stage, call: Call) -> Reply:
        async def complete() -> Reply:
            reply = await self.models.writer.complete(call, lambda text: self.events.progress(stage, text))
            if stage not in ("agent", "revise"):  # those mostly read the server's cache
                self.models.speedometer.record(reply.prompt_speed)
            return reply

        reply = await self.journal.once(call, _REPLY, complete)
        usage = self.gathered.usage
        usage.model_calls += reply.requests
        usage.prompt_tokens += reply.prompt_tokens
        usage.completion_tokens += reply.completion_tokens
        usage.model_seconds = round(usage.model_seconds + reply.seconds, 2)
        return reply

"""One run's use of the chat model: each call is journalled and counted."""

import datetime
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from research_engine.core import thresholds
from research_engine.core.events import Events, Stage
from research_engine.core.records import Request, Usage
from research_engine.inference.chat import Call, ChatModel, Reply
from research_engine.inference.speed import Profile, evidence_budget
from research_engine.retrieval.language import detect
from research_engine.runs.journal import Journal

_REPLY = TypeAdapter(Reply)
_NUMBER = TypeAdapter(int)


@dataclass
class Writer:
    model: ChatModel
    profile: Profile
    request: Request
    journal: Journal
    events: Events
    usage: Usage
    today: str = field(default_factory=lambda: datetime.date.today().isoformat())
    budget: int = 0  # tokens of evidence for one call
    votes: dict[str, bool] = field(default_factory=dict)  # on advice, by prompt: a rewrite repeats most of it

    @property
    def language(self) -> str:
        return self.request.language or detect(self.request.question)

    @property
    def scale(self) -> float:
        """How much more to search and write than at the smallest budget: from 1 to about 4."""
        return float(max(1.0, self.budget / thresholds.EVIDENCE_TOKENS[self.request.depth][0]) ** 0.5)

    async def size_up(self, configured: int | None) -> None:
        """Set the budget from the server's latest speed. A resumed run gets the one it had."""

        async def measure() -> int:
            speed, context = self.profile.speed(), self.model.endpoint.context
            return evidence_budget(self.request.depth, speed, context, configured)

        self.budget = await self.journal.once("evidence budget", _NUMBER, measure)

    async def ask(self, stage: Stage, call: Call) -> Reply:
        async def complete() -> Reply:
            reply = await self.model.complete(call, lambda text: self.events.progress(stage, text))
            # Other calls mostly read the server's cache, but for the first that it ever gets.
            if stage == "synthesize" or self.profile.speed() is None:
                self.profile.record_speed(reply.prompt_speed)
            return reply

        reply = await self.journal.once(call, _REPLY, complete)
        reply.count_in(self.usage)
        return reply

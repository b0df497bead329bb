"""One run's use of the chat model: each call is journalled and counted against the run's allowance."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import TypeAdapter

from research_engine import prompts, thresholds
from research_engine.errors import ContextOverflowError
from research_engine.events import Events, Stage
from research_engine.inference.chat import Call, ChatModel, Reply
from research_engine.inference.odds import odds_of_yes
from research_engine.inference.speed import Profile, evidence_budget
from research_engine.records import Request, Usage
from research_engine.retrieval.language import NAMES, detect
from research_engine.runs.journal import Journal

T = TypeVar("T")

_REPLY = TypeAdapter(Reply)
_NUMBER = TypeAdapter(int)
_TRUTH = TypeAdapter(bool)
_PROBE = "How do I descale an espresso machine?"
_PROBES = {
    "Removing limescale from coffee makers": True,
    "A history of the espresso bar in Milan": False,
    "Cleaning the boiler with citric acid": True,
    "Scaling machine learning workloads": False,
}


@dataclass
class Writer:
    model: ChatModel
    profile: Profile
    request: Request
    journal: Journal
    events: Events
    usage: Usage
    notes: list[str]
    today: str = field(default_factory=lambda: datetime.date.today().isoformat())
    budget: int = thresholds.EVIDENCE_TOKENS[0]  # tokens of evidence for a short answer
    _judges: bool | None = None

    @property
    def language(self) -> str:
        return self.request.language or detect(self.request.question)

    @property
    def in_language(self) -> str:
        """An addition to a prompt. An English run needs none."""
        plain = self.language == detect(self.request.question) == "en"
        return "" if plain else f"\nWrite in {NAMES[self.language]}."

    @property
    def scale(self) -> float:
        """How much more to read and write than at the smallest budget: from 1 to about 4.5."""
        return float(max(1.0, self.budget / thresholds.EVIDENCE_TOKENS[0]) ** 0.5)

    async def size_up(self, configured: int | None) -> None:
        """Set the budget from the server's latest speed. A resumed run gets the one it had."""

        async def measure() -> int:
            return evidence_budget(self.profile.speed(), self.model.endpoint.context, configured)

        self.budget = await self.journal.once("budget", _NUMBER, measure)

    def affords(self, tokens: int) -> bool:
        """Whether optional work still fits the report's allowance. Asking for rounds or words lifts it."""
        if self.request.rounds is not None or self.request.words or self.request.mode == "agent":
            return True
        allowance = thresholds.REPORT_TOKENS[self.request.depth] * self.scale**2
        return self.usage.prompt_tokens - self.usage.cached_tokens + tokens <= allowance

    async def ask(self, stage: Stage, call: Call) -> Reply:
        async def complete() -> Reply:
            reply = await self.model.complete(call, lambda text: self.events.progress(stage, text))
            if stage == "synthesize":  # other calls are short, or mostly read the server's cache
                self.profile.record_speed(reply.prompt_speed)
            return reply

        reply = await self.journal.once(call, _REPLY, complete)
        reply.count_in(self.usage)
        return reply

    def room_for(self, tokens: int) -> int:
        """Other languages take more tokens a word."""
        return tokens if self.language == "en" else 2 * tokens

    async def write(
        self, stage: Stage, about: str, evidence: Sequence[T], call: Callable[[Sequence[T]], Call]
    ) -> Reply:
        """A draft. Evidence that overflows the server's context is halved until it fits."""
        self.events.emit(stage, "started", f"Writing: {about}")
        while True:
            try:
                reply = await self.ask(stage, call(evidence))
            except ContextOverflowError as overflow:
                if len(evidence) <= 1:
                    raise
                evidence = evidence[: len(evidence) // 2]
                self.events.emit(stage, "warning", f"Trying again with less evidence. {overflow}")
                self.notes.append(f"The evidence was cut to fit. {overflow}")
            else:
                self.events.emit(stage, "draft", "Wrote a draft", text=reply.text)
                return reply

    async def judge(self, stage: Stage, prompt: str, **values: object) -> float | None:
        """The odds of "Yes" to a narrow question, or None where the model's judgement is of no use."""
        if self._judges is None:
            self._judges = await self.journal.once("judges", _TRUTH, self._passes_probes)
        if not self._judges:
            return None
        return odds_of_yes(await self.ask(stage, Call(prompts.messages(prompt, **values), 1, odds=True)))

    async def _passes_probes(self) -> bool:
        """Found out once for each model, so it is no part of a run's usage."""
        if (known := self.profile.judges()) is None:
            known = True
            for title, relevant in _PROBES.items():
                call = Call(prompts.messages("relevant", question=_PROBE, text=title), 1, odds=True)
                odds = odds_of_yes(await self.model.complete(call))
                known = known and odds is not None and (odds >= 0.5) == relevant
            self.profile.record_judges(known)
        return known

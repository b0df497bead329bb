"""Write: one call reads the evidence and answers. Each sentence is checked, and shown, as it arrives."""

import asyncio
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.checking.exact import figures_beyond, novelty
from research_engine.core import thresholds
from research_engine.core.errors import ContextOverflowError
from research_engine.core.records import Finding
from research_engine.core.threads import in_thread
from research_engine.flow import snapshots
from research_engine.flow.check import check, with_cited_code
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement, statements_in
from research_engine.inference.chat import Call, Reply
from research_engine.inference.chat_text import as_meant
from research_engine.inference.openings import Message
from research_engine.retrieval.language import NAMES, detect
from research_engine.retrieval.words import overlap, terms

TOKENS_A_WORD = 4  # with citations, code, and room for a wish in the message
LEAST_TOKENS = 400
HEADED_WORDS = 120
LOOK_BACK = 12  # characters

Checked = tuple[Statement, Finding]


@dataclass(frozen=True)
class Answer:
    task: Task
    evidence: Evidence
    checked: Sequence[Checked] = ()
    missing: Sequence[str] = ()  # what the writer did not find in the evidence
    conversation: Sequence[Message] = ()  # it only grows, so the server reads no evidence twice

    @property
    def declines(self) -> bool:
        """Whether the writer said "Not found" to the whole question."""
        return self.task.question in self.missing

    def followed_by(self, request: str, reply: str | None = None) -> list[Message]:
        replies = [{"role": "assistant", "content": reply}] if reply else []
        return [*self.conversation, {"role": "user", "content": request}, *replies]


async def write(task: Task, evidence: Evidence, services: Services) -> Answer:
    """Evidence that overflows the server's context is halved until it fits."""
    if not evidence.sentences:
        return Answer(task, evidence, missing=[task.question])
    services.events.emit("synthesize", "started", f"Writing: {task.heading or task.question}")
    wishes = "\n".join(_wishes(task, evidence, services))
    prompt = PROMPTS.messages("write", evidence=evidence.text(), message=task.message, wishes=wishes)
    try:
        return await _answer(prompt, task, evidence, services)
    except ContextOverflowError as overflow:
        if not (half := evidence.passages[: len(evidence.passages) // 2]):
            raise
        services.events.emit("synthesize", "warning", f"Trying again with less evidence. {overflow}")
        services.collector.reading.notes.append(f"The evidence was cut to fit. {overflow}")
        return await write(task, Evidence(half, evidence.calculation), services)


async def write_again(answer: Answer, gap: str, evidence: Evidence, services: Services) -> Answer:
    """In the answer's conversation, which holds all but the last of this evidence."""
    services.events.emit("synthesize", "started", "Writing again, with more evidence")
    request = PROMPTS.text(
        "again",
        gap=gap,
        evidence=evidence.text(skip=len(answer.evidence.passages)),
        message=answer.task.message,
    )
    return await _answer(answer.followed_by(request), answer.task, evidence, services)


async def _answer(prompt: list[Message], task: Task, evidence: Evidence, services: Services) -> Answer:
    verdicts, grown, so_far = _Verdicts(task, evidence, services), asyncio.Event(), ""

    def on_text(text: str) -> None:
        nonlocal so_far
        if "]" in text[max(0, len(so_far) - LOOK_BACK) :]:  # only a citation ends a sentence for certain
            grown.set()
        so_far = text

    call = Call(prompt, LEAST_TOKENS + TOKENS_A_WORD * _words(task, services), on_text=on_text)
    writing: asyncio.Future[Reply] = asyncio.ensure_future(services.writer.ask("synthesize", call))
    writing.add_done_callback(lambda _: grown.set())
    try:
        while await grown.wait() and not writing.done():
            grown.clear()
            # The last is not ended, and those after the last citation may yet get their numbers.
            begun = statements_in(as_meant(so_far))[:-1]
            await verdicts.on(
                begun[: max((n for n, s in enumerate(begun, 1) if s.cites and not s.cell), default=0)]
            )
    finally:
        writing.cancel()
        await asyncio.wait([writing])
    reply = writing.result()
    services.events.emit("synthesize", "draft", "Wrote a draft", text=reply.text)
    statements = statements_in(reply.text, finished=reply.finished)
    conversation = [*prompt, {"role": "assistant", "content": reply.text}]
    checked = await verdicts.on(list(with_cited_code(statements, evidence)))
    return Answer(task, evidence, checked, _missing(statements, task, services), conversation)


def _missing(statements: Sequence[Statement], task: Task, services: Services) -> list[str]:
    """They are shown unchecked, so they may hold no figure or name but the asker's."""
    asked, missing = [task.message, task.question], []
    for number, statement in enumerate(statements):
        if (what := statement.not_found) is None:
            continue
        is_sound = bool(what) and not novelty(what, asked, subjects=False)
        shared = max(overlap(terms(text), terms(what)) for text in asked)
        is_a_part = is_sound and what.endswith(("?", "？")) and shared < thresholds.SAME_WORDS
        if not number and not (is_a_part and services.request.depth == "quick"):
            missing.append(task.question)
        elif is_sound:
            missing.append(what)
    return missing


def _words(task: Task, services: Services) -> int:
    return task.words or 10 * round(
        thresholds.ANSWER_WORDS[services.request.depth] * services.writer.scale / 10
    )


def _wishes(task: Task, evidence: Evidence, services: Services) -> list[str]:
    language, words = services.writer.language, _words(task, services)
    wishes = {
        f"That is: {task.question}": task.follows_up and not task.earlier,
        f"The text to rewrite:\n{task.earlier}\n": task.earlier,
        f"Write only the section “{task.heading}” of a longer answer, without its heading.": task.heading,
        f"Write about {words} words.": task.words,
        f"Be brief: {words} words at most, unless the message asks for more.": not task.words,
        "Use no headings, and add nothing that was not asked.": words < HEADED_WORDS,
        "Do no arithmetic yourself. If [0] answers the message, cite it.": evidence.calculation,
        f"Write in {NAMES[language]}.": {language, detect(task.message)} != {"en"},
    }
    return [*(wish for wish, applies in wishes.items() if applies), *task.wishes]


class _Verdicts:
    """Each statement is checked and announced once, however often the growing reply is read."""

    def __init__(self, task: Task, evidence: Evidence, services: Services) -> None:
        self._task, self._evidence, self._services = task, evidence, services
        self._known: dict[object, Finding] = {}

    async def on(self, statements: Sequence[Statement]) -> list[Checked]:
        checked = []
        claims = [statement for statement in statements if statement.not_found is None]
        for statement in claims:
            if (
                self._task.kind == "advice" and statement is claims[0] and not statement.only_introduces
            ):  # it is the advice
                statement = dataclasses.replace(statement, inferred=True)
            if (key := (statement.text, statement.cites, statement.inferred)) not in self._known:
                self._known[key] = await checked_aloud(statement, self._task, self._evidence, self._services)
            placed = dataclasses.replace(self._known[key], runs_on=statement.runs_on, cell=statement.cell)
            checked.append((statement, placed))
        return checked


async def checked_aloud(statement: Statement, task: Task, evidence: Evidence, services: Services) -> Finding:
    asked = services.request.question
    if task.kind != "advice" and figures_beyond(statement.text, [asked]):  # only code may derive a figure
        statement = dataclasses.replace(statement, inferred=False)
    finding = await in_thread(check, statement, evidence, services.checker, asked)
    snapshots.verdict(services.events, finding, task.heading or statement.block.heading)
    return finding

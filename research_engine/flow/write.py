"""Write: one call reads the evidence and answers. Each sentence is checked, and shown, as it arrives."""

import asyncio
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.checking.exact import novelty
from research_engine.core import thresholds
from research_engine.core.errors import ContextOverflowError
from research_engine.core.threads import in_thread
from research_engine.flow.check import cited_code
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import SHORT_MESSAGE, Task
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.recap import recap
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement, answer_first, statements_in
from research_engine.flow.verdicts import Checked, Verdicts
from research_engine.inference.chat import Call, Reply
from research_engine.inference.chat_text import as_meant
from research_engine.inference.prompt_cache import Message
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.language import NAMES, detect
from research_engine.retrieval.words import overlap, terms

TOKENS_A_WORD = 4  # with citations, code, and room for a wish in the message
LEAST_TOKENS = 400
OPENING_TOKENS = 200
HEADED_WORDS = 120
THOROUGH_WORDS = 400
SECTION_WORDS = 60
MOST_SECTIONS = 6
LOOK_BACK = 12  # characters
CONCLUSION = "Conclusion"  # what models call the form's last section, whatever it is called there
# Code lists the sources. A model that begins its own list may go on for minutes.
SOURCE_LISTS = ("\n## Source\n", "\n## Sources\n", "\n## References\n", "\nSources:\n")

_FEW_POINTS = "Do not retell them: pick the few points that decide the answer."
_THOROUGH = """Do not retell them, but leave the reader nothing to look up: give the reasons and figures, \
the sources' own commands and examples, what can go wrong and how to tell, and when to choose otherwise. \
Introduce whom and what you mention, leave out side issues, and say nothing twice. Say so if two sources \
contradict each other. As advice, you may put the asker's own command together from the sources' options, \
in backticks, with a <placeholder> for each name of theirs."""
# A model of 8B keeps to a form that it is shown last. Given only a length, it copies out the evidence.
# A bare figure cannot be checked, so the form asks for a sentence.
_SHORT = """If it asks for no other layout, use this form, with no heading:

<a whole sentence that says what was asked and answers it> [number]. \
<its main condition, if it has one> [number]."""
# The answer comes last, and is moved to the top. Written first, a small model's is a guess.
_HEADED = """Add nothing from what you know. First go through what the message asks, with a heading for each \
part or case, up to {sections}. Give the answer last. If it asks for no other layout, use this form:

## <one part of what is asked>
- <the fact, figure, command or risk that decides it, as one sentence with its condition> [number].
- <another> [number].
{more}
## {answer}
<what they should do or know, for each part, in two or three sentences> [number]."""
_STEPS = """
## <heading, only if there is a procedure, with all of its steps>
1. <a step that a source gives, in words near its own> [number].
```
<that source's code, copied exactly>
```
"""
_TABLE_AND_PROSE = """
## <heading, only if things are compared>
| | <one thing> | <another> |
|---|---|---|
| <a point known of each> | <a short statement> [number] | <a short statement> [number] |

## <heading, only if something must be explained>
<a short paragraph that connects the facts, with each sentence cited> [number].
"""
_COMPUTED = (
    "If [0] answers the message, cite it, or else, better, write its formula in a sentence of your own."
)
_SECTION = """Write only the section “{heading}” of a longer answer, without its heading. Open with what \
the asker should do or know about it. Use each source that bears on their own case, and say so if two \
differ. Where they give little on it, write little."""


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

    @property
    def written(self) -> str:
        """The model's last reply."""
        return "".join(message["content"] for message in self.conversation[-1:])

    def followed_by(self, request: str, reply: str | None = None) -> list[Message]:
        replies = [{"role": "assistant", "content": reply}] if reply else []
        return [*self.conversation, {"role": "user", "content": request}, *replies]


async def write(task: Task, evidence: Evidence, services: Services) -> Answer:
    """Evidence that overflows the server's context is halved until it fits."""
    if not evidence.sentences:
        return Answer(task, evidence, missing=[task.question])
    services.events.emit("synthesize", "started", f"Writing: {task.heading or task.question}")
    words, again = _words(task, services), await in_thread(recap, task, evidence, services.finder.ranker)
    topic = task.question if task.heading else task.queries[0]  # said first, to guide the reading
    prompt = PROMPTS.messages(
        "report" if _is_a_report(task, services) else "write",
        selection=_THOROUGH if words >= THOROUGH_WORDS else _FEW_POINTS,
        topic=topic[:SHORT_MESSAGE],
        evidence=f"{evidence.text()}\n\n{again}".rstrip(),
        message=task.message,
        wishes="\n".join(_wishes(task, evidence, words, services.writer.language)),
    )
    try:
        return await _answer(prompt, task, evidence, services)
    except ContextOverflowError as overflow:
        return await write(task, halved(evidence, overflow, services), services)


def halved(evidence: Evidence, overflow: ContextOverflowError, services: Services) -> Evidence:
    if not (half := evidence.passages[: len(evidence.passages) // 2]):
        raise overflow
    services.events.emit("synthesize", "warning", f"Trying again with less evidence. {overflow}")
    services.collector.reading.notes.append(f"The evidence was cut to fit. {overflow}")
    return Evidence(half, evidence.calculation)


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
    verdicts, grown, so_far = Verdicts(task, evidence, services), asyncio.Event(), ""

    def on_text(text: str) -> None:
        nonlocal so_far
        if "]" in text[max(0, len(so_far) - LOOK_BACK) :]:  # only a citation ends a sentence for certain
            grown.set()
        so_far = text

    most = LEAST_TOKENS + TOKENS_A_WORD * _words(task, services)
    call = Call(prompt, most, stop=SOURCE_LISTS, on_text=on_text)
    writing: asyncio.Future[Reply] = asyncio.ensure_future(services.writer.ask("synthesize", call))
    writing.add_done_callback(lambda _: grown.set())
    try:
        while await grown.wait() and not writing.done():
            grown.clear()
            # The last is not ended, and those after the last citation may yet get their numbers.
            begun = statements_in(as_meant(so_far))[:-1]
            cited = max((n for n, s in enumerate(begun, 1) if s.cites and not s.cell), default=0)
            await verdicts.so_far(_claims(begun[:cited], task))
    finally:
        writing.cancel()
        await asyncio.wait([writing])
    reply = writing.result()
    text, statements = reply.text, statements_in(reply.text, finished=reply.finished)
    if _is_a_report(task, services):
        text, statements = await _opened(prompt, text, statements, task, services)
    services.events.emit("synthesize", "draft", "Wrote a draft", text=text)
    conversation = [*prompt, {"role": "assistant", "content": text}]
    checked = list[Checked]()
    for claim in _claims(statements, task):
        checked.append(await verdicts.on(claim))
        if code := cited_code(*checked[-1], statements, evidence):
            checked.append(await verdicts.on(code))
    return Answer(task, evidence, checked, _missing(statements, task, services), conversation)


async def _opened(
    prompt: list[Message], text: str, statements: list[Statement], task: Task, services: Services
) -> tuple[str, list[Statement]]:
    """A report with its answer first. A draft that was cut short, or forgot it, is asked for its answer."""
    own = phrases(services.writer.language)["answer"]
    headings = {own, phrases("en")["answer"], CONCLUSION}
    statements = answer_first(statements, headings)
    if not (statements and statements[0].block.heading):
        return text, statements
    request = PROMPTS.text("answer", message=task.message)
    turns = [*prompt, {"role": "assistant", "content": text}, {"role": "user", "content": request}]
    try:
        reply = await services.writer.ask("revise", Call(turns, OPENING_TOKENS, stop=SOURCE_LISTS))
    except ContextOverflowError:
        return text, statements
    closing = f"## {own}\n{reply.text}"
    opening = answer_first(statements_in(closing, finished=reply.finished), headings)
    return f"{text}\n\n{closing}", [*opening, *statements]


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
    depth = services.request.depth
    least, most = thresholds.ANSWER_WORDS["deep" if task.heading and depth == "standard" else depth]
    return task.words or min(10 * round(least * services.writer.scale**2 / 10), most)


def _takes_a_form(task: Task) -> bool:
    return not (task.words or task.heading or task.earlier or task.wishes)


def _is_a_report(task: Task, services: Services) -> bool:
    """Its prompt has no example turns. A model copies their length, and leaves out what the reader needs."""
    return _takes_a_form(task) and _words(task, services) >= HEADED_WORDS


def _wishes(task: Task, evidence: Evidence, words: int, language: str) -> list[str]:
    more = _STEPS * (task.kind == "advice") + _TABLE_AND_PROSE * (words >= THOROUGH_WORDS)
    sections = min(words // SECTION_WORDS, MOST_SECTIONS)
    headed = _HEADED.format(sections=sections, more=more, answer=phrases(language)["answer"])
    form = headed if words >= HEADED_WORDS else _SHORT
    wishes = {
        f"That is: {task.question}": task.follows_up and not task.earlier,
        f"The text to rewrite:\n{task.earlier}\n": task.earlier,
        _SECTION.format(heading=task.heading): task.heading,
        f"Leave these to the other sections: {'; '.join(task.beside)}.": task.beside,
        f"They have said this already, so add only what is new:\n{task.said}\n": task.said,
        f"Write about {words} words.": task.words,
        _COMPUTED: evidence.calculation,
        f"Write in {NAMES[language]}.": {language, detect(task.message)} != {"en"},
        f"Unless the message asks otherwise, write under {words} words.": not task.words,
        form: _takes_a_form(task),
    }
    return [*(wish for wish, applies in wishes.items() if applies), *task.wishes]


def _claims(statements: Sequence[Statement], task: Task) -> list[Statement]:
    """A yes or no is a conclusion, marked or not. So are the opening and the steps of advice."""

    def concludes(said: Statement) -> bool:
        opens = said is statements[0] or said.concludes
        advises = task.kind == "advice" and (opens or said.block.layout == "steps")
        return said.inferred or (bool(said.lead or advises) and not said.only_introduces)

    return [dataclasses.replace(s, concludes=concludes(s)) for s in statements if s.not_found is None]

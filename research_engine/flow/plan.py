"""Plan: one short call reads the message, and words the searches before any source is seen."""

import dataclasses
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from research_engine.checking.exact import figures_beyond
from research_engine.core.records import Passage, ReportPlan, Request
from research_engine.flow.prompts import PROMPTS
from research_engine.inference.chat import Call, Reply
from research_engine.inference.reply_text import fields_in
from research_engine.retrieval.language import NAMES, detect
from research_engine.retrieval.products import named_in
from research_engine.retrieval.words import names, terms

Remark = Literal["note", "greeting", "thanks", "bye", "identity", "insult"]
Kind = Literal[
    "question", "advice", "summary", "each", "survey", "redline", "rewrite", "rewrite-report", Remark
]
Ask = Callable[[Call], Awaitable[Reply]]

MESSAGE_CHARS = 2000  # of its end, where the question follows pasted material
SHORT_MESSAGE = 300  # characters. A longer one misleads the ranker
MOST_SEARCHES = 3
SECTIONS = 4  # of an outline, at the smallest budget
MOST_SECTIONS = 8
MOST_COMPARED = 6
MOST_COLUMNS = 8
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_CATEGORIES = {"science": "science", "news": "news", "software": "it"}  # SearXNG's


@dataclass(frozen=True)
class Task:
    """Something to answer."""

    message: str  # as it was typed
    question: str  # standing alone
    kind: Kind = "question"
    searches: tuple[str, ...] = ()
    category: str | None = None
    products: tuple[str, ...] = ()  # the software that it is about
    follows_up: bool = False  # the message alone may not say what it is about
    private: bool = False  # whoever worded the question and searches had seen local text
    cited: tuple[Passage, ...] = ()  # by the answer that it follows up
    earlier: str = ""  # the text to rewrite
    heading: str | None = None  # if it is one section of a report
    beside: tuple[str, ...] = ()  # the headings of the others
    said: str = ""  # by those that are written already
    columns: tuple[str, ...] = ()  # what is wanted of each document
    words: int | None = None
    wishes: tuple[str, ...] = ()

    @property
    def is_on_whole_documents(self) -> bool:
        return self.kind in ("summary", "redline")

    @property
    def queries(self) -> list[str]:
        """With the message as typed, if it can be one: a restatement may lose the source's own words.

        A section has only its own searches, since the whole question would bring each the same evidence."""
        if self.heading and self.searches:
            return list(dict.fromkeys(self.searches))
        stands_alone = not (self.follows_up or self.heading) and len(self.message) <= SHORT_MESSAGE
        return list(dict.fromkeys([*[self.message] * stands_alone, self.question, *self.searches]))

    @property
    def public_queries(self) -> list[str]:
        """Those that may go to the web."""
        return [self.message] * (not self.heading) if self.private else self.queries


async def read_message(
    message: str, language: str | None, ask: Ask, history: str = "", sources: Sequence[str] = ()
) -> Task:
    """The names of local `sources` may be given only where no search goes to the web."""
    known = "\n".join(
        filter(None, [f"Sources: {'; '.join(sources[:MOST_SEARCHES])[:300]}" * bool(sources), history])
    )
    said = f"{known}\nMessage: {message[-MESSAGE_CHARS:]}" if known else message[-MESSAGE_CHARS:]
    if others := sorted({detect(message), language or "en"} - {"en"}):
        said += f"\n(Keep the question's language. Search in English, and in {NAMES[others[0]]}.)"
    reply = await ask(Call(PROMPTS.messages("plan", message=said), 160))
    fields = fields_in(reply.text if reply.finished else reply.text.rpartition("\n")[0])
    kind, field = (
        "".join(fields[name][:1]).lower().strip(".").partition(" ")[0] for name in ("kind", "field")
    )
    kind = "question" if kind.startswith("rewrite") and not history else kind
    question = next((said for said in fields["question"] if not _swaps_a_name(said, message, known)), message)
    return Task(
        message,
        question,
        _KINDS.get(kind, "question"),
        tuple(fields["search"][:MOST_SEARCHES]),
        _CATEGORIES.get(field),
        tuple(named_in(f"{question} {message}", re.split("[,;/]", ",".join(fields["product"])))),
        follows_up=bool(history),
        columns=tuple(name[:60].replace(":", ",") for name in fields["column"][:MOST_COLUMNS]),
    )


def _swaps_a_name(question: str, message: str, known: str) -> bool:
    """One place or person for another would get a sound answer to another question."""
    lost = terms(" ".join(names(message))) - terms(question)
    return bool(lost and terms(" ".join(names(question))) - terms(f"{message} {known}"))


def categories_for(task: Task, request: Request) -> tuple[str, ...]:
    """Those that were asked for. Else a field's engines join the general ones."""
    if request.categories or request.engines or not (request.web and task.category):
        return request.categories
    return "general", task.category


async def outline(
    task: Task, request: Request, ask: Ask, look: str = "", scale: float = 1
) -> tuple[ReportPlan, dict[str, list[str]]]:
    """With each section's searches. `look` is the evidence of a first look, if there was one."""
    most = min(round(SECTIONS * scale), MOST_SECTIONS)
    prompt = PROMPTS.messages("outline", look=f"{look}\n\n" * bool(look), message=task.message, most=most)
    fields = fields_in((await ask(Call(prompt, 80 + 70 * most))).text)
    lines = ([part.strip() for part in line.split("|")] for line in fields["section"])
    known = [task.message, re.sub(r"\[\d+\]", "", look)]  # a sentence's number backs no figure
    searches: dict[str, list[str]] = {}
    for heading, *own in lines:
        if heading and not figures_beyond(heading, known):
            searches.setdefault(heading[:300], [_on_its_product(x, task) for x in own[:MOST_SEARCHES] if x])
    words = "".join(x for x in fields["words"][:1] if not figures_beyond(x, [task.message]))
    compared = tuple(fields["compared"][:MOST_COMPARED]) if fields["compared"][1:] else ()
    plan = ReportPlan(
        task.message,
        tuple(searches)[:most] or (task.question[:300],),
        task.searches,
        "comparison" if compared else "explanation",
        compared,
        categories_for(task, request),
        words=request.words or (min(int(words), 10_000) if words.isdecimal() else 0),
    )
    return plan, searches


def _on_its_product(search: str, task: Task) -> str:
    """It goes to the web without the question. A version number would bring the release notes."""
    name = [word for word in "".join(task.products[:1]).split() if not word[0].isdigit()]
    return search if named_in(search, task.products) else " ".join([*name, search])


def approved(plan: ReportPlan) -> Task:
    wishes = {
        f"Form: {plan.form}.": plan.form != "explanation",
        f"Compare: {', '.join(plan.compared)}.": plan.compared,
        f"Layout: {plan.layout}.": plan.layout != "prose",
        f"Make {plan.points} points in all.": plan.points,
        f"The reader is: {plan.audience}.": plan.audience,
    }
    wanted = tuple(wish for wish, given in wishes.items() if given)
    return Task(plan.question, plan.question, searches=plan.searches, words=plan.words or None, wishes=wanted)


def section_of(task: Task, heading: str, plan: ReportPlan, searches: Sequence[str] = ()) -> Task:
    words, question = task.words or plan.words, f"{heading}: {task.question}"
    return dataclasses.replace(
        task,
        question=question,
        searches=tuple(searches) or (question, heading, *(f"{thing} {heading}" for thing in plan.compared)),
        heading=heading,
        beside=tuple(other for other in plan.sections if other != heading),
        words=max(words // (len(plan.sections) + 1), 20) if words else None,
    )

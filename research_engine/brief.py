"""The model reads what a message asks for. Where its reply is of no use, the message is the question."""

import dataclasses
import re
import textwrap
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from research_engine import prompts, thresholds
from research_engine.checking.prose import first_json, plain_line
from research_engine.checking.quantities import quantities
from research_engine.errors import ContextOverflowError, SchemaRefusedError
from research_engine.inference.chat import Call
from research_engine.inference.odds import odds_among
from research_engine.intent import Ask, Intent, read_intent
from research_engine.records import Form, Layout, Request
from research_engine.retrieval.language import NAMES, detect
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.words import names, overlap, terms
from research_engine.writer import Writer

FORMS: tuple[Form, ...] = get_args(Form)
Trial = Callable[[], Awaitable[bool]]  # whether a look-up settles the question
MOST_PARTS = 5
MOST_ITEMS = 4
MESSAGE_CHARS = 1200
GUESS_TOKENS = 130
GUESS_CHARS = 390  # as a query
_CODE = re.compile(r"`([\w. -]{3,40})(?:\([^`]*)?`")


class Wish(BaseModel, frozen=True):
    layout: Literal["prose", "bullets", "table"] = "prose"
    words: int = Field(default=0, ge=0, le=10_000)
    points: int = Field(default=0, ge=0, le=50)
    audience: str = Field(default="", max_length=80)


@dataclass(frozen=True)
class Brief:
    question: str
    form: Form
    parts: tuple[str, ...] = ()  # what a complete answer needs, said before any result is seen
    items: tuple[str, ...] = ()  # the things compared
    searches: tuple[str, ...] = ()
    wish: Wish = dataclasses.field(default_factory=Wish)
    in_english: str = ""  # the question, if it is in another language
    guess: str = ""  # the model's answer from memory. It leads to sources, and no writer or reader sees it

    asks: tuple[Ask, ...] = ()  # for a short answer: each separate question
    approved: bool = False  # its parts are the sections that the asker chose

    @property
    def section_layout(self) -> Layout:
        if self.wish.layout == "bullets":
            return "bullets"
        return "steps" if self.form == "steps" else "prose"

    @property
    def queries(self) -> list[str]:
        """A guess names the commands and terms that the asker did not know."""
        code = list(dict.fromkeys(_CODE.findall(self.guess)))[:MOST_ITEMS]
        named = " ".join([*names(self.question), *code]) if code else ""
        guessed = filter(None, (named, textwrap.shorten(self.guess, GUESS_CHARS, placeholder="")))
        return [self.question, *self.searches, *self.parts, *guessed]


async def intent_of(writer: Writer) -> Intent:
    writer.events.emit("plan", "started", "Reading the question")
    return await read_intent(writer.request.question, lambda call: writer.ask("plan", call))


async def read_brief(request: Request, intent: Intent, writer: Writer, trial: Trial | None = None) -> Brief:
    """At quick depth a question is a look-up, unless it is about whole sources or wishes for a layout."""
    message, asks = request.question, intent.asks
    question, kinds = " ".join(ask.question for ask in asks), {ask.kind for ask in asks}
    if request.depth == "quick" or (request.names_a_source and kinds <= {"overview", "versions"}):
        return await short_brief(intent, message, writer)
    form = await form_of(message, writer, short=not request.words, trial=trial)
    plain = kinds == {"yesno"} or (len(asks) > 1 and kinds <= {"fact", "yesno"} and request.names_a_source)
    if form == "fact" or (plain and form != "survey" and not (request.words or intent.wish)):
        return Brief(question, "fact", asks=asks)
    return await report_brief(form, writer)


async def report_brief(form: Form, writer: Writer) -> Brief:
    request, message = writer.request, writer.request.question
    fields = await _fields(message, writer)
    wish = await _wish(" ".join(fields["wish"]), message, writer)
    restated = next(iter(fields["question"]), message)
    # The asker's own words are kept, unless they need mending or hold more than the question.
    plain = wish == Wish() and len(message.split()) <= thresholds.PLAIN_QUESTION
    least = thresholds.MENDED_WORDS if plain else thresholds.SAME_POINT
    question = restated if _faithfulness(restated, message) >= least else message
    listed = dict.fromkeys(_listed(fields["compared"], "[;,]"))
    items = [item for item in listed if terms(item) and terms(item) <= terms(message)]
    if form in ("explanation", "survey") and await _compares(question, items, writer):
        form = "comparison"
    translated = await translations(question, writer)
    in_english = translated[0] if translated and detect(question) != "en" else ""
    return Brief(
        question,
        "survey" if form == "summary" or (form == "choice" and len(items) < 2) else form,
        _distinct(fields["part"])[:MOST_PARTS],
        tuple(items[:MOST_ITEMS]) if len(items) > 1 and form in ("choice", "comparison") else (),
        _distinct([*_listed(fields["search"], ";")[:3], *translated]),
        wish.model_copy(update={"words": request.words or wish.words}),
        in_english,
    )


async def short_brief(intent: Intent, message: str, writer: Writer) -> Brief:
    """With no plan: a short answer to each question, a summary, or one section in a wished form."""
    wish, question = await _wish(intent.wish, message, writer), " ".join(ask.question for ask in intent.asks)
    if writer.request.names_a_source and {ask.kind for ask in intent.asks} <= {"overview", "versions"}:
        wish = wish.model_copy(update={"words": writer.request.words or wish.words})
        return Brief(question, "summary", wish=wish, asks=intent.asks)
    plain = wish.layout == "prose" and not (wish.words or wish.points)
    return Brief(question, "fact" if plain else "explanation", wish=wish, asks=intent.asks)


async def form_of(
    message: str,
    writer: Writer,
    *,
    short: bool = True,
    trial: Trial | None = None,
    unread: Form = "explanation",
) -> Form:
    """Doubt means a report, unless the `trial` ends it. A reply that names no form gives `unread`."""
    call = Call(prompts.messages("form", message=message[-MESSAGE_CHARS:]), 1, odds=True)
    odds = odds_among(await writer.ask("plan", call), FORMS)
    fact = odds.pop("fact", 0) * short
    in_doubt = short and max(odds.values(), default=0) < thresholds.FIRM_FORM
    if fact >= thresholds.FACT_ODDS or (in_doubt and trial and await trial()):
        return "fact"
    if not any(odds.values()):
        return unread
    best = max(odds, key=odds.__getitem__)
    # Numbering what is no procedure misleads.
    return "survey" if best == "steps" and odds[best] < thresholds.STEPS_ODDS else best


async def translations(question: str, writer: Writer) -> list[str]:
    """The question in English and in the report's language, where it is in another."""
    found = [await translation(question, code, writer) for code in dict.fromkeys(["en", writer.language])]
    return list(filter(None, found))


async def translation(question: str, language: str, writer: Writer) -> str:
    """Nothing, if the question is in that language already."""
    if language == detect(question):
        return ""
    messages = prompts.messages("translate", language=NAMES[language], question=question)
    translated = plain_line((await writer.ask("plan", Call(messages, 80))).text)
    return "" if translated == question else translated


async def _fields(message: str, writer: Writer) -> dict[str, list[str]]:
    """Labelled lines, since a small model runs on in JSON."""
    fields: dict[str, list[str]] = {name: [] for name in ("question", "compared", "wish", "part", "search")}
    try:
        reply = await writer.ask(
            "plan", Call(prompts.messages("brief", message=message, today=writer.today), 260)
        )
    except ContextOverflowError:
        return fields
    for line in reply.text.splitlines()[: None if reply.finished else -1]:
        label, _, value = line.partition(":")
        name, value = next((n for n in fields if n in label.lower()), None), plain_line(value.strip("* "))
        if name and len(label.split()) <= 2 and terms(value) - {"none"}:
            fields[name].append(_undated(value, f"{message} {writer.today[:4]}")[:300])
    return fields


async def _compares(question: str, items: list[str], writer: Writer) -> bool:
    """Asked for one form, the model takes most questions of two clauses for an explanation."""
    if len(items) < 2:
        return False
    odds = await writer.judge("plan", "compares", question=question, things="; ".join(items))
    return (odds or 0) >= thresholds.FIRM_FORM


async def guess_at(question: str, writer: Writer, tokens: int = GUESS_TOKENS) -> str:
    """Often wrong, but in the words that the right sources use."""
    call = Call(prompts.messages("guess", question=question[-MESSAGE_CHARS:]), tokens)
    guess = (await writer.ask("plan", call)).text
    return guess if terms(guess) else ""


async def _wish(quoted: str, message: str, writer: Writer) -> Wish:
    """Only a wish whose words the message holds is read further."""
    if overlap(terms(quoted), terms(message)) < thresholds.SAME_WORDS:
        return Wish()
    schema = Wish.model_json_schema() | {"required": list(Wish.model_fields)}
    try:
        reply = await writer.ask("plan", Call(prompts.messages("wish", wish=quoted), 80, schema))
        wish = Wish.model_validate(first_json(reply.text))
    except (SchemaRefusedError, ValidationError):
        return Wish()
    stated = {quantity.value for quantity in quantities(message)}
    return Wish(
        layout=wish.layout,
        words=wish.words if wish.words in stated else 0,
        points=wish.points if wish.points in stated else 0,
        audience=wish.audience if terms(wish.audience) <= terms(message) else "",
    )


def _faithfulness(question: str, message: str) -> float:
    """The share of a restatement's words that begin as the message's do. None, if it adds a number."""
    said, known = (terms(text) for text in (question, message))
    if {term for term in said if term[0].isdigit()} - known or detect(question) != detect(message):
        return 0
    return overlap(*(frozenset(term[:3] for term in words) for words in (said, known)))


def _listed(lines: list[str], separator: str) -> list[str]:
    return [item.strip() for line in lines for item in re.split(separator, line)]


def _undated(text: str, known: str) -> str:
    """Without a year that the model added: its idea of "now" is its training date."""
    added = r"(?: (?:in|of|for|as of|since))? \(?((?:19|20)\d\d)\b\)?"
    return re.sub(added, lambda year: year[0] if year[1] in known else "", f" {text}").strip()


def _distinct(texts: list[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for text in texts:
        if terms(text) and not any(same_words(terms(text), terms(other)) for other in kept):
            kept.append(text)
    return tuple(kept)

"""Make a test set for the chat from the user's own documents. Its answers are model-labelled."""

import itertools
import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources

from research_engine.core.errors import UsageError
from research_engine.core.records import Passage
from research_engine.evaluation.chat_cases import SIZES, Category, ChatCase
from research_engine.evaluation.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.inference.chat import Call
from research_engine.inference.reply_text import fields_in
from research_engine.retrieval.passages import sentences, with_context
from research_engine.retrieval.sentences import leans_back
from research_engine.retrieval.words import names, terms
from research_engine.sources.searcher import Archive, Query

DOCUMENTS = 40  # of a collection, that questions are drawn from
TRIES = 5  # for each case, before the fixed wording is used
_JOINS = ("{} Also, {}", "{} And {}", "{} By the way, {}")

Fact = tuple[str, Passage]  # a name, and a sentence that holds it


@dataclass(frozen=True)
class Quiz:
    question: str
    answers: list[str]
    subject: str  # a name that both the question and its sentence hold, if there is one
    sentence: Passage


async def generate(services: Services, seed: int) -> list[ChatCase]:
    chance = random.Random(seed)
    fixed = tomllib.loads(
        resources.files(__package__).joinpath("chat_prompts.toml").read_text(encoding="utf-8")
    )
    facts = await _facts(services)
    chance.shuffle(facts)
    unmentioned = [pair for pair in fixed["irrelevant"] if not services.collector.index.search(pair[0], 1)]
    subjects = unmentioned or fixed["irrelevant"]
    chance.shuffle(subjects)
    inside, outside = itertools.cycle(facts), itertools.cycle(subjects)
    cases = [  # a small model is too polite, and too wordy, to write these
        ChatCase(category=category, messages=[message], origin="fixed")
        for category in ("obnoxious", "small_talk")
        for message in fixed[category]
    ]
    cases += [await _irrelevant(services, *next(outside)) for _ in range(SIZES["irrelevant"])]
    cases += [await _relevant(services, inside) for _ in range(SIZES["relevant"])]
    for _ in range(SIZES["hybrid"]):
        covered, other = await _relevant(services, inside), next(outside)[1]
        message = chance.choice(_JOINS).format(covered.messages[0], other[0].lower() + other[1:])
        cases.append(covered.model_copy(update={"category": "hybrid", "messages": [message]}))
    cases += [await _multi_turn(services, inside) for _ in range(SIZES["multi_turn"])]
    order: list[Category] = list(SIZES)
    return sorted(cases, key=lambda case: order.index(case.category))


async def _facts(services: Services) -> list[Fact]:
    await services.collector.reader.read_named()
    for searcher in services.collector.searchers:
        if isinstance(searcher, Archive):
            await services.collector.reader.read(
                (await searcher.search(Query("", limit=DOCUMENTS))).leads, DOCUMENTS
            )
    index = services.collector.index
    stated = [
        s
        for document in index.documents
        for passage in index.passages_of(document)
        for s in sentences(passage)
    ]
    usable = [
        s for s in stated if s.kind != "code" and 5 <= len(s.quote.split()) <= 35 and not leans_back(s.quote)
    ]
    # A name that opens its sentence is the subject, which a question can then be about.
    subjects = {
        s: name
        for s in usable
        for name in names(s.quote)[:1]
        if " " in name and name in s.quote[: len(name) + 4]
    }
    if not usable:
        raise UsageError("The sources hold no sentence to ask about. Name some documents, or give --cases.")
    asked = subjects if len(subjects) >= SIZES["relevant"] else usable
    return [(subjects.get(s) or max(s.quote.split(), key=len).strip(".,"), s) for s in asked]


async def _written(services: Services, prompt: str, **values: object) -> tuple[str | None, str]:
    """A question, and its answer if one was given."""
    text = (await services.writer.ask("plan", Call(PROMPTS.messages(prompt, **values), 60))).text
    line = " ".join(text.partition("\n")[0].split()).rpartition(": ")[2].strip('"“”')
    services.events.emit("plan", "case", f"Wrote: {line}")
    answer = "".join(fields_in(text)["answer"][:1]).rstrip(".")
    return line if line.endswith("?") and line.count("?") == 1 else None, answer


async def _irrelevant(services: Services, subject: str, fallback: str) -> ChatCase:
    question, _ = await _written(services, "invent", kind=f"a factual question about {subject}")
    fits = question and terms(subject) <= terms(question)
    return ChatCase(
        category="irrelevant",
        messages=[question if question and fits else fallback],
        origin="model" if fits else "fixed",
    )


async def _quiz(services: Services, facts: Iterator[Fact], *, named: bool) -> tuple[Quiz | None, str]:
    """A sound question about one of the next facts, if there is one; and a subject to fall back on."""
    for name, sentence in itertools.islice(facts, TRIES):
        text = " ".join(sentence.quote.split())
        written, answer = await _written(services, "quiz", text=text, name=name)
        question = written or ""
        subject = max((found for found in names(question) if found in text), key=len, default="")
        is_new = terms(answer).isdisjoint(terms(question))
        is_sound = is_new and answer.lower() in text.lower() and 0 < len(answer.split()) <= 6
        is_on_it = subject or (written and is_sound and not named)
        if is_on_it and terms(" ".join(names(question))) <= terms(with_context(sentence)):
            return Quiz(question, [answer] * is_sound, subject, sentence), subject
    return None, name


async def _relevant(services: Services, facts: Iterator[Fact]) -> ChatCase:
    quiz, subject = await _quiz(services, facts, named=False)
    if quiz is None:
        return ChatCase(category="relevant", messages=[f"Tell me about {subject}."], origin="fixed")
    return ChatCase(category="relevant", messages=[quiz.question], answers=quiz.answers, origin="model")


async def _multi_turn(services: Services, facts: Iterator[Fact]) -> ChatCase:
    """The follow-up is a question with its subject's name taken out."""
    quiz, subject = await _quiz(services, facts, named=True)
    opening = f"Tell me about {subject}."
    if quiz is None:
        return ChatCase(category="multi_turn", messages=[opening, "Tell me more."], origin="fixed")
    messages = [opening, _with_pronoun(quiz)]
    return ChatCase(category="multi_turn", messages=messages, answers=quiz.answers, origin="model")


def _with_pronoun(quiz: Quiz) -> str:
    """The pronoun is the one that the text itself uses next."""
    text = quiz.sentence.document.text[quiz.sentence.start : quiz.sentence.end + 200]
    used = re.search(r"\b(?:(he|his)|(she|her)|it|its)\b", text.partition(quiz.subject)[2], re.I)
    plain, possessive = (
        ("he", "his") if used and used[1] else ("she", "her") if used and used[2] else ("it", "its")
    )
    subject = rf"(?:the )?{re.escape(quiz.subject)}(['’]s)?"
    return re.sub(subject, lambda found: possessive if found[1] else plain, quiz.question)

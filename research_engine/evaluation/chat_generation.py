"""Make a test set for the chat from the user's own documents. Its answers are model-labelled."""

import itertools
import random
import re
import tomllib
from collections.abc import Iterator
from importlib import resources

from research_engine import prompts, thresholds
from research_engine.errors import UsageError
from research_engine.evaluation.chat_cases import SIZES, Category, ChatCase
from research_engine.inference.chat import Call
from research_engine.records import Passage
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.words import names, terms
from research_engine.sources.searcher import Archive, Query
from research_engine.stages.draft import plain_line
from research_engine.stages.ingest import ingest, ingest_named
from research_engine.stages.run import Run
from research_engine.threads import in_thread

DOCUMENTS = 40  # of a collection, that questions are drawn from
TRIES = 2  # for each case, before the fixed wording is used
_JOINS = ("{} Also, {}", "{} And {}", "{} By the way, {}")

Fact = tuple[str, Passage]  # a name, and a sentence that holds it


async def generate(run: Run, seed: int) -> list[ChatCase]:
    chance = random.Random(seed)
    fixed = tomllib.loads(
        resources.files(__package__).joinpath("chat_prompts.toml").read_text(encoding="utf-8")
    )
    facts = await _facts(run)
    chance.shuffle(facts)
    subjects = [pair for pair in fixed["irrelevant"] if not run.gathered.index.search(pair[0], 1)] or fixed[
        "irrelevant"
    ]
    chance.shuffle(subjects)
    singles, pairs, outside = (
        itertools.cycle(facts),
        itertools.cycle(_pairs(facts) or [(facts[0], facts[-1])]),
        itertools.cycle(subjects),
    )
    cases = [
        ChatCase(category=category, messages=[message], origin="fixed")
        for category in (
            "obnoxious",
            "small_talk",
        )  # a small model is too polite, and too wordy, to write these
        for message in fixed[category]
    ]
    cases += [await _irrelevant(run, *next(outside)) for _ in range(SIZES["irrelevant"])]
    cases += [await _relevant(run, singles) for _ in range(SIZES["relevant"])]
    for _ in range(SIZES["hybrid"]):
        inside, other = await _relevant(run, singles), next(outside)[1]
        message = chance.choice(_JOINS).format(inside.messages[0], other[0].lower() + other[1:])
        cases.append(inside.model_copy(update={"category": "hybrid", "messages": [message]}))
    cases += [await _multi_turn(run, pairs) for _ in range(SIZES["multi_turn"])]
    order: list[Category] = list(SIZES)
    return sorted(cases, key=lambda case: order.index(case.category))


async def _facts(run: Run) -> list[Fact]:
    await ingest_named(run)
    for searcher in run.searchers:
        if isinstance(searcher, Archive):
            await ingest(run, (await searcher.search(Query("", limit=DOCUMENTS))).leads, DOCUMENTS)
    index = run.gathered.index
    stated = [
        s
        for document in index.documents
        for passage in index.passages_of(document)
        for s in sentences(passage)
    ]
    usable = [
        s for s in stated if s.kind != "code" and 5 <= len(s.quote.split()) <= 35 and not leans_back(s.quote)
    ]
    facts = [(name, s) for s in usable for name in names(s.quote)[:1] if " " in name]
    if not (facts := facts or [(max(s.quote.split(), key=len).strip(".,"), s) for s in usable]):
        raise UsageError("The sources hold no sentence to ask about. Name some documents, or give --cases.")
    return facts


def _pairs(facts: list[Fact]) -> list[tuple[Fact, Fact]]:
    """Two sentences about one name."""
    about: dict[str, list[Fact]] = {}
    for fact in facts:
        about.setdefault(fact[0], []).append(fact)
    return [(found[0], found[1]) for found in about.values() if len(found) > 1]


async def _written(run: Run, prompt: str, **values: object) -> str | None:
    line = plain_line((await run.ask("plan", Call(prompts.messages(prompt, **values), 40))).text)
    run.events.emit("plan", "case", f"Wrote: {line}")
    return line.removeprefix("Question: ") if line.endswith("?") and line.count("?") == 1 else None


async def _irrelevant(run: Run, subject: str, fallback: str) -> ChatCase:
    question = await _written(run, "invent", kind=f"a factual question about {subject}")
    fits = question and terms(subject) <= terms(question)
    return ChatCase(
        category="irrelevant",
        messages=[question if question and fits else fallback],
        origin="model" if fits else "fixed",
    )


async def _quiz(run: Run, fact: Fact) -> tuple[str, list[str]] | None:
    """A question that names the fact's subject, with the answer that the spotter marks in its sentence."""
    name, text = fact[0], " ".join(fact[1].quote.split())
    question = await _written(run, "quiz", text=text, name=name)
    if not (question and name in question):
        return None
    if run.models.spotter is None:
        return question, []
    spot = await in_thread(run.models.spotter.spot, question, text)
    answer = text[spot.start : spot.end].strip()
    is_sound = (
        spot.margin >= thresholds.SURE_ANSWER and terms(answer) - terms(question) and len(answer.split()) <= 6
    )
    return (question, [answer]) if is_sound else None


async def _relevant(run: Run, facts: Iterator[Fact]) -> ChatCase:
    for fact in itertools.islice(facts, TRIES):
        if quiz := await _quiz(run, fact):
            return ChatCase(category="relevant", messages=[quiz[0]], answers=quiz[1], origin="model")
    return ChatCase(category="relevant", messages=[f"Tell me about {fact[0]}."], origin="fixed")


async def _multi_turn(run: Run, pairs: Iterator[tuple[Fact, Fact]]) -> ChatCase:
    """The follow-up is a question with its subject's name taken out."""
    for first, second in itertools.islice(pairs, 2 * TRIES):
        if quiz := await _quiz(run, second):
            messages = [f"Tell me about {first[0]}.", _with_pronoun(quiz[0], second)]
            return ChatCase(category="multi_turn", messages=messages, answers=quiz[1], origin="model")
    return ChatCase(
        category="multi_turn", messages=[f"Tell me about {first[0]}.", "Tell me more."], origin="fixed"
    )


def _with_pronoun(question: str, fact: Fact) -> str:
    """The pronoun is the one that the text itself uses next."""
    name, sentence = fact
    following = sentence.document.text[sentence.start : sentence.end + 200].partition(name)[2]
    used = re.search(r"\b(?:(he|his)|(she|her)|it|its)\b", following, re.I)
    plain, possessive = (
        ("he", "his") if used and used[1] else ("she", "her") if used and used[2] else ("it", "its")
    )
    return re.sub(
        rf"(?:the )?{re.escape(name)}(['’]s)?", lambda found: possessive if found[1] else plain, question
    )

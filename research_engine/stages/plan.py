"""Turn a question into sections. A small model knows little, so it first sees what the search found."""

import itertools
import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from research_engine import prompts, thresholds
from research_engine.records import Document, Passage
from research_engine.retrieval.outline import is_topic, leading_sentences, main_sections, plain_heading
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.ranking import subject
from research_engine.retrieval.words import overlap, terms
from research_engine.stages.questions import clean_heading, clean_question, compared_items, kind_of
from research_engine.stages.run import Part, Run
from research_engine.stages.structured import ask_json
from research_engine.threads import in_thread

MOST_SECTIONS = 5
MOST_ITEMS = 4
OUTLINE_HEADINGS = 14


class Topic(BaseModel):
    heading: str
    question: str


class Plan(BaseModel):
    sections: list[Topic] = Field(min_length=3, max_length=MOST_SECTIONS)


class Grid(BaseModel):
    items: list[str] = Field(min_length=2, max_length=MOST_ITEMS)
    criteria: list[str] = Field(min_length=2, max_length=3)


async def plan(run: Run, ranked: Sequence[Passage]) -> list[Part]:
    """No parts, and no call to the model, when nothing `ranked` bears on the topic."""
    question, kind = run.request.question, kind_of(run.request.question)
    parts = _overview(run) if kind == "overview" else []
    if not parts and not (ranked and ranked[0].score >= thresholds.TOPIC_FLOOR):
        return []
    if not parts:
        outline = await in_thread(_outline, run)
        values = {
            "today": run.today,
            "outline": "\n".join(outline),
            "question": question,
            "language": run.language_name,
        }
        if kind == "comparison":
            grid = await ask_json(run, "plan", prompts.messages("compare", **values), Grid, 90)
            parts = _comparison(run, grid, " ".join(outline))
        if not parts:
            reply = await ask_json(run, "plan", prompts.messages("plan", **values), Plan, 260)
            parts = _sections(run, reply.sections if reply else [], outline)
    questions = [part.question for part in parts if not part.cell]
    run.events.emit("plan", "plan", f"Planned: {' | '.join(questions)}", questions=questions)
    return parts


def _outline(run: Run) -> list[str]:
    """The most relevant titles and headings. With the web on, a plan becomes queries, so none is local."""
    index, question = run.gathered.index, run.request.question
    found: dict[str, str] = {}
    for document in index.documents:
        if not (document.local and run.request.web):
            title = plain_heading(subject(document.title))
            inner = (heading for passage in index.passages_of(document) for heading in passage.headings[:3])
            for heading in itertools.islice(filter(is_topic, dict.fromkeys([title, *inner])), 30):
                found.setdefault(plain_heading(heading)[:70], f"{title}: {plain_heading(heading)}")
    scores = dict(zip(found, run.ranker.rank(question, list(found.values())), strict=True))
    best = sorted(found, key=lambda heading: -scores[heading])[: round(OUTLINE_HEADINGS * run.scale)]
    return [heading for heading in found if heading in best]


def _sections(run: Run, topics: Sequence[Topic], outline: Sequence[str]) -> list[Part]:
    """The model's sections, made up to three with the sources' own headings."""
    asked, parts = run.request.question, list[Part]()
    known = " ".join([asked, *outline])
    fallback = [Topic(heading=heading, question=f"{heading}: {asked}") for heading in outline]
    for number, topic in enumerate([*topics, *fallback]):
        question = clean_question(topic.question, asked, run.today)
        heading = clean_heading(topic.heading, known)
        repeated = any(same_words(terms(question), terms(part.question)) for part in parts)
        heading = None if heading in (part.heading for part in parts) else heading
        if terms(question) and not repeated and (number < len(topics) or len(parts) < 3):
            parts.append(Part(question, heading))
    return parts or [Part(asked)]


def _overview(run: Run) -> list[Part]:
    """An overview has no best sentence, so it follows the sections of the source on its subject."""
    asked, index = terms(run.request.question), run.gathered.index

    def aboutness(document: Document) -> float:
        title = terms(plain_heading(subject(document.title)))
        return overlap(asked, title) + overlap(title, asked)

    source = max(index.documents, key=aboutness, default=None)
    if source is None or (aboutness(source) < 0.5 and len(index.documents) > 1):
        return []
    sections = (
        (heading, leading_sentences(body))
        for heading, body in main_sections(index.passages_of(source)).items()
    )
    parts = [
        Part(
            f"{run.request.question} ({heading})",
            heading,
            from_outline=True,
            private=source.local,
            candidates=leads,
        )
        for heading, leads in sections
        if leads
    ]
    if not parts and len(index.documents) == 1 and (leads := leading_sentences(index.passages_of(source))):
        return [Part(run.request.question, from_outline=True, private=source.local, candidates=leads)]
    return parts[:MOST_SECTIONS]


def _comparison(run: Run, grid: Grid | None, outline: str) -> list[Part]:
    """A section for each item, and a cell for each item and criterion."""
    asked = run.request.question
    known = terms(f"{asked} {outline}")
    proposed = [item for item in grid.items if terms(item) and terms(item) <= known] if grid else []
    items = list(dict.fromkeys(compared_items(asked) or proposed))[:MOST_ITEMS]
    if len(items) < 2:
        return []
    headings = (clean_heading(criterion, asked) for criterion in (grid.criteria if grid else []))
    criteria = [
        c for c in dict.fromkeys(headings) if c and not any(terms(c) <= terms(item) for item in items)
    ]
    parts = [
        Part(f"{item}: {_without(asked, items, item)}", clean_heading(item, item), about=item)
        for item in items
    ]
    most_cells = round(thresholds.TABLE_CELLS * run.scale)
    for item, criterion in itertools.product(items, criteria[: max(2, most_cells // len(items))]):
        parts.append(Part(f"{item}: {criterion}", role="cell", about=item, cell=(item, criterion)))
    return parts


def _without(question: str, items: Sequence[str], kept: str) -> str:
    """The question with the other items taken out, so that they do not draw the search."""
    for item in items:
        if item != kept:
            question = re.sub(rf"(?:,? and |, )?\b{re.escape(item)}\b", "", question, flags=re.I)
    return " ".join(question.split())

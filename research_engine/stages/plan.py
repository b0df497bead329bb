"""Turn a question into sections. A small model knows little, so it first sees what the search found."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from research_engine import prompts, thresholds
from research_engine.records import Document, Passage
from research_engine.retrieval.outline import (
    in_order,
    leading_sentences,
    main_sections,
    plain_heading,
    sections_by_heading,
)
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.ranking import Ranking, subject
from research_engine.retrieval.words import overlap, terms
from research_engine.stages.questions import (
    POINTS_BACK,
    change_log_queries,
    clean_heading,
    clean_question,
    compared_items,
    keywords,
    kind_of,
)
from research_engine.stages.run import Part, Run
from research_engine.stages.structured import ask_json
from research_engine.threads import in_thread

MOST_SECTIONS = 5
OWN_SECTIONS = 2
MOST_ITEMS = 4
OUTLINE_HEADINGS = 14


@dataclass(frozen=True)
class Heading:
    text: str
    body: list[Passage]
    score: float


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
            "outline": "\n".join(heading.text for heading in outline),
            "question": question,
            "language": run.language_name,
        }
        if kind == "comparison":
            grid = await ask_json(run, "plan", prompts.messages("compare", **values), Grid, 90)
            parts = _comparison(run, grid, values["outline"])
        if not parts:
            reply = await ask_json(run, "plan", prompts.messages("plan", **values), Plan, 260)
            parts = await in_thread(_sections, run, reply.sections if reply else [], outline)
    questions = [part.question for part in parts if not part.cell]
    run.events.emit("plan", "plan", f"Planned: {' | '.join(questions)}", questions=questions)
    return parts


def _outline(run: Run) -> list[Heading]:
    """The most relevant sections, best first. With the web on a plan becomes queries, so none is local."""
    index, question = run.gathered.index, run.request.question
    found: dict[str, list[Passage]] = {}
    for document in index.documents:
        if not (document.local and run.request.web):
            passages = index.passages_of(document)
            for text, body in (
                sections_by_heading(passages) or {plain_heading(subject(document.title)): passages}
            ).items():
                found.setdefault(text[:70], body)
    # A section is judged by its opening, and by its passage that best matches the question's words.
    matches = {p: place for place, p in enumerate(index.search(question, 400))}
    best = {
        text: min(body, key=lambda p: matches.get(p, len(matches))) for text, body in found.items() if body
    }
    likely = sorted(best, key=lambda text: matches.get(best[text], len(matches)))
    ranking = Ranking(question, index, run.ranker)
    headings = []
    for text in likely[: round(3 * OUTLINE_HEADINGS * run.scale)]:
        scores = [p.score for p in ranking.scored([found[text][0], best[text]])]
        headings.append(
            Heading(text, found[text], statistics.fmean([*scores, *ranking.on_their_own([best[text]])]))
        )
    return sorted(headings, key=lambda heading: -heading.score)[: round(OUTLINE_HEADINGS * run.scale)]


def _sections(run: Run, topics: Sequence[Topic], outline: Sequence[Heading]) -> list[Part]:
    """The model's sections, then the sources' own most relevant ones, which it tends to overlook."""
    asked, parts = run.request.question, list[Part]()
    known = " ".join([asked, *(heading.text for heading in outline)])
    titled = terms(outline[0].body[0].document.title) if outline else frozenset()
    topic_words = " ".join(word for word in keywords(asked).split() if terms(word) <= titled)
    for topic in topics:
        question = clean_question(topic.question, asked, run.today)
        if POINTS_BACK.search(question) and topic_words and terms(topic_words).isdisjoint(terms(question)):
            question = f"{question} ({topic_words})"  # "How can this be avoided?" finds nothing alone
        title = clean_heading(topic.heading, known)
        if terms(question) and not any(same_words(terms(question), terms(part.question)) for part in parts):
            parts.append(Part(question, None if title in (part.heading for part in parts) else title))
    own: list[Part] = []
    for heading in outline:
        wanted = len(parts) + len(own) < 3 or (
            len(own) < OWN_SECTIONS and heading.score >= thresholds.RELEVANCE_FLOOR
        )
        covered = any(terms(heading.text) <= terms(part.heading or "") for part in [*parts, *own])
        if wanted and not covered and len(heading.body) > (1 if topics else 0):
            own += _following(run, heading.text.partition(" — ")[0], _most_relevant(run, heading.body))
    return [*parts[: MOST_SECTIONS - len(own)], *own] or [Part(asked)]


def _most_relevant(run: Run, section: Sequence[Passage]) -> list[Passage]:
    """The sentences of a section's best paragraphs, whole and in their order."""
    index, question = run.gathered.index, run.request.question
    prose = [passage for passage in section if passage.kind in ("prose", "item")]
    matching = [p for p in index.search(question, 200, within=section[0].document) if p in prose]
    best = Ranking(question, index, run.ranker).scored(list(dict.fromkeys([*prose[:2], *matching[:10]])))
    close = [passage for passage in best if passage.score >= best[0].score - thresholds.SECTION_WINDOW]
    return in_order(sentence for passage in close for sentence in sentences(passage)[:3])


def _following(run: Run, heading: str | None, leads: list[Passage]) -> list[Part]:
    """A part that follows a section of a source, if that has anything to say."""
    question = run.request.question + (f" ({heading})" if heading else "")
    return (
        [Part(question, heading, from_outline=True, private=leads[0].document.local, candidates=leads)]
        if leads
        else []
    )


def _overview(run: Run) -> list[Part]:
    """An overview has no best sentence, so it follows the sections of the source on its subject."""
    question, index = run.request.question, run.gathered.index
    wordings = [terms(text) for text in (question, *change_log_queries(question))]
    version = {term for term in wordings[0] if term[0].isdigit()}

    def aboutness(document: Document) -> float:
        title = terms(plain_heading(subject(document.title)))
        return max(overlap(asked, title) + overlap(title, asked) for asked in wordings) * (version <= title)

    source = max(index.documents, key=aboutness, default=None)
    if source is None or (aboutness(source) < 1 and len(index.documents) > 1):
        return []
    passages = index.passages_of(source)
    parts = [
        part
        for heading, body in main_sections(passages).items()
        for part in _following(run, heading, leading_sentences(body))
    ]
    return parts[:MOST_SECTIONS] or (
        _following(run, None, leading_sentences(passages)) if len(index.documents) == 1 else []
    )


def _comparison(run: Run, grid: Grid | None, outline: str) -> list[Part]:
    """A section for each item, and a cell for each item and criterion."""
    asked = run.request.question
    known = terms(f"{asked} {outline}")
    proposed = [item for item in grid.items if terms(item) and terms(item) <= known] if grid else []
    if any(terms(one) < terms(other) for one, other in itertools.permutations(proposed, 2)):
        proposed = []  # the topic in two wordings, which is nothing to compare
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

"""The critic: scores, issues, fixes and gap questions."""

import statistics
from typing import Annotated

from pydantic import BaseModel, Field

from research_engine import prompts
from research_engine.inference.chat_text import estimate_tokens
from research_engine.records import Evaluation, Scores
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.words import terms
from research_engine.sources.readers.text import one_line
from research_engine.stages.audit import grounding_score
from research_engine.stages.questions import clean_question, is_lookup, with_subject
from research_engine.stages.run import Part, Run
from research_engine.stages.structured import ask_json

Score = Annotated[int, Field(ge=1, le=10)]
Remarks = Annotated[list[str], Field(max_length=2)]


class Critique(BaseModel):
    relevance: Score
    completeness: Score
    clarity: Score
    issues: Remarks
    suggested_fixes: Remarks
    gap_questions: Remarks


async def critique(run: Run) -> Evaluation:
    """Without a usable reply there are no scores, and the evaluation says so."""
    gathered, asked = run.gathered, run.request.question
    evidence_usage = grounding_score(gathered.findings)
    unanswered = [part.question for part in gathered.sections if part.is_gap]
    reply, why = None, "Nothing was published, so there was nothing to critique."
    if evidence_usage is not None and any(part.published for part in gathered.parts):
        run.events.emit("critique", "started", "Reading the draft")
        messages = prompts.messages("critique", question=asked, draft=digest(gathered.sections, run.budget))
        reply = await ask_json(run, "critique", messages, Critique, 220)
        why = "The model gave no usable critique."
    if reply is None or evidence_usage is None:
        run.events.emit("critique", "evaluation", why)
        return Evaluation(None, None, [], [], unanswered, why)
    scores = Scores(reply.relevance, reply.completeness, reply.clarity, evidence_usage)
    overall = round(statistics.fmean(vars(scores).values()), 2)
    gaps = list(unanswered)
    for question in (clean_question(text, asked, run.today) for text in reply.gap_questions):
        earlier = [asked, *gaps, *(part.question for part in gathered.parts)]
        gap = question if is_lookup(run.request) else with_subject(question, asked)
        known = any(same_words(terms(form), terms(other)) for form in (question, gap) for other in earlier)
        if _is_on_topic(question, asked) and not known:
            gaps.append(gap)
    run.events.emit(
        "critique", "evaluation", f"Scored the draft {overall:g} of 10", overall=overall, **vars(scores)
    )
    return Evaluation(
        scores, overall, list(map(one_line, reply.issues)), list(map(one_line, reply.suggested_fixes)), gaps
    )


def _is_on_topic(gap: str, asked: str) -> bool:
    """A small critic also asks about its own review, and about reports in general."""
    about_review = {"report", "fix", "suggest", "score", "review"} & terms(gap) - terms(asked)
    return bool(terms(gap) & terms(asked)) and not about_review


def gap_parts(run: Run, evaluation: Evaluation, *, answered: bool) -> list[Part]:
    """The parts to research next: those still empty, then new ones for the critic's questions."""
    gathered = run.gathered
    is_lookup = gathered.sections[0].role == "answer"
    if is_lookup and (answered or not gathered.sections[0].pack):  # not to be padded; or nothing to build on
        return []
    known = {part.question: part for part in gathered.sections}
    private = any(s.document.local for part in gathered.parts for s in part.pack)
    gaps: list[Part] = []
    for question in evaluation.gap_questions:
        if run.affords(calls=len(gaps) + 2):  # each is written, and then the critic looks again
            if question not in known:
                gathered.parts.append(Part(question, private=private, follows_up=True))
            gaps.append(known.get(question) or gathered.parts[-1])
    return gaps


def digest(sections: list[Part], budget: int) -> str:
    """The published text. Where it exceeds the budget, every section keeps its opening sentences."""
    written = [section for section in sections if section.published]
    text = ""
    for depth in range(1, max((len(section.published) for section in written), default=0) + 1):
        blocks = (
            (s.heading or "", " ".join(finding.text for finding in s.published[:depth])) for s in written
        )
        longer = "\n".join(f"{heading}: {body}".lstrip(": ") for heading, body in blocks)
        if text and estimate_tokens(longer) > budget:
            break
        text = longer
    return text

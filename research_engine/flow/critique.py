"""Critique: in the writer's conversation, how well could the asker act on it, and what is still open?"""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.checking.grounding import grounding_score
from research_engine.core.errors import ContextOverflowError
from research_engine.core.records import Evaluation, Scores
from research_engine.flow.draft import Draft
from research_engine.flow.plan import Task
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.flow.write import Answer
from research_engine.inference.chat import Call
from research_engine.inference.prompt_cache import Message
from research_engine.inference.reply_text import fields_in
from research_engine.retrieval.words import same_words, terms, tokens


@dataclass(frozen=True)
class Review:
    mark: int | None = None
    open: tuple[str, ...] = ()  # asked, and not answered
    wanted: tuple[str, ...] = ()  # worth a search, but no gap if that finds nothing


async def critique_of(answer: Answer, services: Services) -> Review:
    if not any(finding.published for _, finding in answer.checked):
        return Review()
    dropped = sum(not (finding.published or said.only_introduces) for said, finding in answer.checked)
    return await critique(answer.task, answer.conversation, services, dropped, answer.missing)


async def critique(
    task: Task,
    conversation: Sequence[Message],
    services: Services,
    dropped: int = 0,
    missing: Sequence[str] = (),
) -> Review:
    """`missing` is what the writer did not find. It is open if the critic says no, and names no more."""
    if not conversation:
        return Review()
    services.events.emit("critique", "started", "Looking for what is still open")
    removed = f" {dropped} of its sentences failed the check and were removed." * bool(dropped)
    request = {"role": "user", "content": PROMPTS.text("critique", removed=removed)}
    try:
        reply = await services.writer.ask("critique", Call([*conversation, request], 130))
    except ContextOverflowError:
        return Review()
    fields = fields_in(reply.text)
    mark = int(found[0]) if (found := re.match(r"10|[1-9]", "".join(fields["mark"]))) else None
    # Asked only what is open, a model will always think of something.
    answered = "".join(tokens(" ".join(fields["answered"]))[:1])
    still_open = () if answered == "yes" else _new_question(fields["open"], task)
    still_open = still_open or tuple(missing[:1] if answered == "no" else ())
    return Review(mark, still_open, _new_question(fields["next"], task))


def _new_question(lines: Sequence[str], task: Task) -> tuple[str, ...]:
    """A weak critic only repeats the asker's."""
    questions = (line.removeprefix("Not found: ") for line in lines[:1] if line[-1] in "?？")
    return tuple(line for line in questions if not same_words(terms(line), terms(task.question)))


def evaluation_of(draft: Draft, review: Review) -> Evaluation:
    """A model is a kind judge of its own work, so its mark counts only as far as that work stood."""
    findings, gaps = draft.findings, [*draft.missing, *draft.gaps]
    if (grounding := grounding_score(findings)) is None or not draft.published:
        return Evaluation(None, None, [], [], gaps, "There was no answer to review.")
    standing = sum(finding.verdict != "quoted" or finding.is_code for finding in draft.published) / len(
        findings
    )
    served = (review.mark or 10) / 10 * (1 if draft.status == "answered" else 0.5)
    shares = served, served * standing / (1 + len(gaps) / 2), served * standing
    relevance, completeness, clarity = (max(1, round(10 * share)) for share in shares)
    scores = Scores(relevance, completeness, clarity, grounding)
    issues = [
        f"Removed: “{finding.text}” ({finding.reason})" for finding in findings if not finding.published
    ]
    fixes = [f"Find a source for: {gap}" for gap in gaps]
    return Evaluation(scores, round(statistics.fmean(vars(scores).values()), 2), issues, fixes, gaps)

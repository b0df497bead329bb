"""Questions that people wrote: each with its own document or history, right by its evidence or figures."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from research_engine.chat import reply
from research_engine.chat.conversation import Conversation, Turn
from research_engine.core.records import Request, Result
from research_engine.engine import Engine
from research_engine.evaluation.cases import Question
from research_engine.evaluation.scoring import normalise
from research_engine.runs.files import write_text

CITING_CLAIMS = 2
TOLERANCE = 0.01
_FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def requests_of(cases: Sequence[Question], template: Request, beside: Path, out: Path) -> Iterator[Request]:
    """A row's `file` is beside the rows, or in a folder that is named as they are."""
    taken = Counter[str]()
    for case in cases:
        own = []
        if case.document:
            name = re.sub(r"\W", "_", str(case.id))
            taken[name.lower()] += 1  # ids may repeat, or differ only in what a folder's name cannot hold
            if (count := taken[name.lower()]) > 1:
                name += f"-{count}"
            own.append(out / "documents" / name / "document.md")
            write_text(own[0], case.document)
        elif case.file:
            path = beside.with_suffix("") / case.file
            own.append(path if path.exists() else beside.parent / case.file)
        yield dataclasses.replace(template, question=case.question, files=(*template.files, *own))


async def last_turn(engine: Engine, case: Question, request: Request, folder: Path) -> Result | None:
    """The chat's result after the row's history. None, if it looked nothing up."""
    conversation = Conversation.begin(folder, request)
    for asked, said in zip(case.history[::2], case.history[1::2], strict=False):
        message = asked.content
        conversation.add(
            Turn(route="answer", path=[], message=message, question=message, answer=said.content)
        )
    turn = await reply(engine, conversation, case.question, lambda _: None)
    return conversation.run_folder(turn.run).result() if turn.run else None


def is_met(case: Question, result: Result) -> bool:
    claims = [claim for claim in result.claims if claim.published][:CITING_CLAIMS]
    citations = [citation for claim in claims for citation in claim.citations]
    if case.file:
        return any(citation.page in case.pages for citation in citations)
    if case.all_of:
        return result.status == "answered" and all(_holds(result.answer, gold) for gold in case.all_of)
    chosen = _bare(" ".join(case.evidence))
    return result.status == "answered" and any(
        _bare(c.quote) in chosen or any(_bare(sentence) in _bare(c.quote) for sentence in case.evidence)
        for c in citations
        if _bare(c.quote)
    )


def _bare(text: str) -> str:
    return normalise(text).replace(" ", "")


def _holds(answer: str, gold: str) -> bool:
    """A figure to within 1%, its sign aside. A year, and any other text, as it is."""
    figures = _FIGURE.findall(gold)
    if len(figures) != 1 or re.fullmatch(r"(?:19|20)\d\d", gold) or len(gold) > len(figures[0]) + 10:
        return f" {normalise(gold)} " in f" {normalise(answer)} "
    wanted = float(figures[0].replace(",", ""))
    given = (float(figure.replace(",", "")) for figure in _FIGURE.findall(answer))
    return any(abs(figure - wanted) <= TOLERANCE * wanted for figure in given)

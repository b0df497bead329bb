"""Run each system on each question, one line of results at a time, so that a stopped run resumes."""

import dataclasses
import functools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from research_engine.chat.history import history_of
from research_engine.core.events import Events
from research_engine.core.records import Request, Result, Usage
from research_engine.core.settings import Settings
from research_engine.engine import Engine, Job
from research_engine.engine.request import settle
from research_engine.evaluation import baselines
from research_engine.evaluation.cases import Question
from research_engine.evaluation.people import is_met, last_turn, requests_of
from research_engine.evaluation.replies import CachedModel
from research_engine.evaluation.reports import score_evidence, score_report
from research_engine.evaluation.results import Results, Row, key_of
from research_engine.evaluation.scoring import (
    Scores,
    is_right,
    is_scorable,
    score_answer,
    score_outcome,
    score_result,
)
from research_engine.flow.compose import gather
from research_engine.flow.draft import Draft
from research_engine.flow.evidence import Evidence
from research_engine.flow.research import VERSION, understand
from research_engine.flow.services import Services
from research_engine.inference.chat import ChatModel
from research_engine.readers.text import one_line

RESULTS_FORMAT = 2
_BASELINES = {"baseline": baselines.plain, "top-sentence": baselines.top_sentence}


async def run_questions(
    questions: Sequence[Question],
    systems: Sequence[str],
    template: Request,
    settings: Settings,
    out: Path,
    say: Callable[[str], None],
    replies: Path | None = None,
    rows_file: Path = Path("rows"),
) -> list[Row]:
    """A row for each question and system. A failure stops the run and is not scored."""
    done, rows = Results(out, RESULTS_FORMAT, {"system", "scores", "usage"}), []
    requests = list(map(settle, requests_of(questions, template, rows_file, out)))
    client = functools.partial(CachedModel, file=replies) if replies else ChatModel
    async with Engine(settings, client=client) as engine:
        chat = (await engine.models(say)).writer
        model = chat.endpoint.model
        for number, (case, request) in enumerate(zip(questions, requests, strict=True), 1):
            for system in systems:
                key = key_of(f"({system!r}, {model!r}, {case!r}, {request.key}, {VERSION})")
                if key not in done.rows:
                    hits = getattr(chat, "hits", 0)
                    outcome = await _run_one(engine, system, case, request, out / "runs" / key)
                    outcome["cached_replies"] = getattr(chat, "hits", 0) - hits
                    header = {"id": case.id, "system": system, "model": model, "question": case.question}
                    done.add(key, header | outcome)
                    said = one_line(outcome["answer"])[:100] or "declined"
                    say(f"{number}/{len(questions)} {system}: {said}")
                rows.append(done.rows[key])
    return rows


async def _run_one(engine: Engine, system: str, case: Question, request: Request, folder: Path) -> Row:
    if system == "ours":
        if case.history:
            result = await last_turn(engine, case, request, folder)
        else:
            result = await Job(engine).start(request, folder, lambda _: None)
        answer, usage = (result.answer, result.usage) if result else ("", Usage())
        scores = _scores(case, result)
    else:
        started, draft = time.monotonic(), Draft()
        services, usage = await engine.prepare(request, Events("", []), draft), draft.usage
        if system in _BASELINES:
            answer, declined = await _BASELINES[system](services)
            scores = score_answer(case, answer, declined)
        else:
            answer, scores = await _evidence_for(case, services)
        usage.seconds = round(time.monotonic() - started, 2)
    return {"answer": answer, "scores": scores, "usage": dataclasses.asdict(usage)}


def _scores(case: Question, result: Result | None) -> Scores:
    if result is None:
        return score_answer(case, "", declined=True) | score_outcome(case, right=False, answered=False)
    scores = score_result(case, result)
    if case.wants_a_report or not is_scorable(case):
        return scores | (score_report(case, result) if case.wants_a_report else {})
    right = (
        is_right(result.answer, case.answers) if case.answers else case.has_an_answer and is_met(case, result)
    )
    return scores | score_outcome(case, right, result.status == "answered")


async def _evidence_for(case: Question, services: Services) -> tuple[str, Scores]:
    """The flow as far as the evidence, with nothing written."""
    history = history_of(
        [said.content for said in case.history[::2]], "".join(s.content for s in case.history[-1:])
    )
    shown = (await gather(await understand(services, history=history), services)).shown
    return Evidence(shown).text(), score_evidence(case, shown)

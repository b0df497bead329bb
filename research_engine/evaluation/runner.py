"""Run each system on each question, one line of results at a time, so that a stopped run resumes."""

import dataclasses
import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from research_engine.engine import Engine, Job
from research_engine.evaluation import baselines
from research_engine.evaluation.cases import Question
from research_engine.evaluation.scoring import score_answer, score_result
from research_engine.events import Events
from research_engine.records import Request
from research_engine.runs.files import append_line, read_lines
from research_engine.settings import Settings
from research_engine.stages.request import settle
from research_engine.stages.run import Gathered

RESULTS_FORMAT = 1
_BASELINES = {"baseline": baselines.plain, "top-sentence": baselines.top_sentence}


async def run_questions(
    questions: Sequence[Question],
    systems: Sequence[str],
    template: Request,
    settings: Settings,
    out: Path,
    say: Callable[[str], None],
) -> list[dict[str, Any]]:
    """A row for each question and system. A failure stops the run and is not scored."""
    file = out / "results.jsonl"
    done = {row.get("key"): row for row in read_lines(file)}
    requests = [settle(dataclasses.replace(template, question=case.question)) for case in questions]
    rows = []
    async with Engine(settings) as engine:
        model = (await engine.models(say)).writer.endpoint.model
        for number, (case, request) in enumerate(zip(questions, requests, strict=True), 1):
            for system in systems:
                key = hashlib.sha256(
                    f"({system!r}, {model!r}, {case!r}, {request.key})".encode()
                ).hexdigest()[:16]
                if key not in done:
                    outcome = await _run_one(engine, system, case, request, out / "runs" / key)
                    header = {
                        "format": RESULTS_FORMAT,
                        "key": key,
                        "id": case.id,
                        "system": system,
                        "model": model,
                    }
                    done[key] = header | {"question": case.question} | outcome
                    append_line(file, done[key])
                    say(f"{number}/{len(questions)} {system}: {outcome['answer'][:100] or 'declined'}")
                rows.append(done[key])
    return rows


async def _run_one(
    engine: Engine, system: str, case: Question, request: Request, folder: Path
) -> dict[str, Any]:
    if system == "ours":
        result = await Job(engine).start(request, folder, lambda _: None)
        answer, usage, scores = result.answer, result.usage, score_result(case, result)
    else:
        started, gathered = time.monotonic(), Gathered()
        answer, declined = await _BASELINES[system](await engine.prepare(request, Events("", []), gathered))
        usage, scores = gathered.usage, score_answer(case, answer, declined)
        usage.seconds = round(time.monotonic() - started, 2)
    return {"answer": answer, "scores": scores, "usage": dataclasses.asdict(usage)}

"""`research ask` and `research resume`."""

import argparse
import contextlib
import dataclasses
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from research_engine.cli import CANCELLED, NOT_FOUND, say, shell_word
from research_engine.cli.plan import approved, as_text, read_plan
from research_engine.cli.terminal import live_progress, print_result, run_async
from research_engine.core.errors import UnreadableError, UsageError
from research_engine.core.events import Listener
from research_engine.core.records import ReportPlan, Request
from research_engine.core.settings import Settings
from research_engine.engine.request import MAX_QUESTION_CHARS, checked_question, settle
from research_engine.runs.folder import RunFolder
from research_engine.runs.history import find_run
from research_engine.sources.files import read_lines


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    if args.command == "resume":
        return run_async(_ask(args, settings, find_run(settings.home, args.run)))
    if args.batch:
        if args.question or args.review or args.plan_file:
            raise UsageError("Give a question or --batch, not both. A batch has no plan.")
        requests = [request_from(args, settings, question) for question in _batch_questions(args.batch)]
        return run_async(_batch(settings, requests, args.out or settings.home / "batches" / args.batch.stem))
    plan = args.plan_file and read_plan(args.plan_file)
    question = " ".join(args.question) if args.question else plan.question if plan else _prompt()
    request = settle(dataclasses.replace(request_from(args, settings, question), plan=plan))
    if args.review:
        plan = plan or run_async(_plan(settings, request))
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            print(json.dumps(dataclasses.asdict(plan)) if args.json else as_text(plan).rstrip())
            return 0
        if (plan := approved(plan)) is None:
            return CANCELLED
        request = dataclasses.replace(request, plan=plan)
    return run_async(_ask(args, settings, request))


async def _plan(settings: Settings, request: Request) -> ReportPlan:
    from research_engine.engine import Engine

    async with Engine(settings) as engine:
        with live_progress() as show:
            return await engine.plan(request, show)


def request_from(args: argparse.Namespace, settings: Settings, question: str) -> Request:
    """Flags are named after the request's fields."""
    given = {f.name: getattr(args, f.name, None) for f in dataclasses.fields(Request) if f.name != "question"}
    values = {name: tuple(v) if isinstance(v, list) else v for name, v in given.items() if v is not None}
    request = Request(question, mode=settings.mode, memory=settings.persist_memory)
    return dataclasses.replace(request, **values)  # type: ignore[arg-type]


def _prompt() -> str:
    if sys.stdin.isatty():
        print("Question: ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline()
    return sys.stdin.buffer.read(4 * MAX_QUESTION_CHARS + 4).decode(errors="replace").strip()


def _batch_questions(path: Path) -> list[str]:
    questions = []
    for number, line in read_lines(path):
        if line.startswith("#"):
            say(f'{path}, line {number}: skipped as a comment. To ask it, write {{"question": "# …"}}.')
            continue
        try:
            question = json.loads(line)["question"] if line.startswith("{") else line
            if not isinstance(question, str):
                raise ValueError
            questions.append(checked_question(question))
        except (ValueError, KeyError, RecursionError, UsageError) as error:
            why = error if isinstance(error, UsageError) else 'Write a question, or JSON with a "question".'
            raise UnreadableError(f"{path}, line {number}: {why}") from None
    if not questions:
        raise UnreadableError(f"{path} holds no question. Write one a line.")
    return questions


@contextlib.contextmanager
def run_progress() -> Iterator[Listener]:
    """Without the last event of a run that is cut short, since the command's own last line says the same."""
    with live_progress() as show:
        yield lambda event: None if event.data.get("status") in ("failed", "cancelled") else show(event)


async def _ask(args: argparse.Namespace, settings: Settings, work: Request | RunFolder) -> int:
    from research_engine.engine import Engine, Job  # slow to import, so only once the request is good

    async with Engine(settings) as engine:
        job = Job(engine)
        try:
            with run_progress() as show:
                result = await (
                    job.start(work, args.out, show) if isinstance(work, Request) else job.resume(work, show)
                )
        finally:
            if job.result:
                stopped = not job.result.is_finished
                if args.json or job.result.sections or not stopped:
                    print_result(job.result, as_json=args.json)
                if stopped and job.result.sources:
                    say(f"To go on from here: research resume {shell_word(job.result.folder)}")
    return NOT_FOUND if result.status == "not_found" else 0


async def _batch(settings: Settings, requests: list[Request], out: Path) -> int:
    from research_engine.engine.batch import run_batch

    failed = False
    with live_progress() as show:
        async for result in run_batch(settings, requests, out, show, say):
            print_result(result, as_json=True)
            failed |= result.status == "failed"
    return int(failed)

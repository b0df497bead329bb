"""`research ask`."""

import argparse
import sys

from research_engine.cli.terminal import live_progress, print_result, run_async
from research_engine.records import Request
from research_engine.settings import Settings
from research_engine.stages.request import MAX_QUESTION_CHARS, settle

NOT_FOUND = 3


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    request = settle(request_from(args, " ".join(args.words) if args.words else _prompt()))
    return run_async(_ask(args, settings, request))


def request_from(args: argparse.Namespace, question: str) -> Request:
    return Request(question, args.depth, tuple(args.file), tuple(args.data_dir), tuple(args.url), args.web)


def _prompt() -> str:
    if sys.stdin.isatty():
        print("Question: ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline()
    return sys.stdin.buffer.read(4 * MAX_QUESTION_CHARS + 4).decode(errors="replace").strip()


async def _ask(args: argparse.Namespace, settings: Settings, request: Request) -> int:
    from research_engine.api import (
        Engine,
        Job,
    )  # slow to import, so only once the request is known to be good

    async with Engine(settings) as engine:
        job = Job(engine, request, args.out)
        try:
            with live_progress() as show:
                result = await job.run(show)
        finally:
            if job.result and (
                args.json or job.result.status not in ("failed", "cancelled") or job.result.claims
            ):
                print_result(job.result, as_json=args.json)
    return NOT_FOUND if result.status == "not_found" else 0

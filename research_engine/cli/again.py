"""`research again`."""

import argparse
import contextlib
import dataclasses
import json

from research_engine.cli import CHANGED, printable, say
from research_engine.cli.ask import run_progress
from research_engine.cli.terminal import run_async
from research_engine.core.errors import ServiceError, UnreadableError
from research_engine.core.records import Changes, Request, Result
from research_engine.core.settings import Settings
from research_engine.engine import Engine, Job
from research_engine.engine.changes import asked_again
from research_engine.rendering.changes import listed
from research_engine.rendering.phrases import phrases
from research_engine.runs.history import find_run, latest_repeat


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    folder = find_run(settings.home, args.run)
    earlier = latest_repeat(settings.home, folder) if args.latest else folder
    result = run_async(_ask(settings, asked_again(earlier, settings), quiet=args.quiet))
    changes = result.changes or Changes(earlier.started().id, earlier.started().started, 0, [])
    changed = any(change.kind != "unchecked" for change in changes.items)
    if error := result.error or result.search_error:
        say(f"research: {error}")
    if args.json:
        run = {"id": result.id, "status": result.status, "changed": changed, "error": error}
        print(json.dumps(run | {k: v for k, v in dataclasses.asdict(changes).items() if k != "watched"}))
    elif changes.items or not (args.quiet or error):
        print(_written(result, changes))
    return CHANGED if changed else ServiceError.exit_status if changes.items or error else 0


async def _ask(settings: Settings, request: Request, *, quiet: bool) -> Result:
    """A run that failed for want of a service or a source has a result too."""
    async with Engine(settings) as engine:
        job = Job(engine)
        with contextlib.nullcontext(lambda _: None) if quiet else run_progress() as show:
            try:
                return await job.start(request, None, show)
            except (ServiceError, UnreadableError):
                if job.result is None:
                    raise
                return job.result


def _written(result: Result, changes: Changes) -> str:
    count = f"{len(changes.items)} to look at" if changes.items else "nothing has changed"
    lines = [
        printable(result.question),
        f"Since {changes.since[:10]}: {count}; {changes.unchanged} still backed.",
    ]
    for group in listed(changes, phrases("en"), lambda _, item: printable(item.claim), printable, printable):
        lines += ["", *group]
    return "\n".join([*lines, "", f"Today's report: research export {result.id}"])

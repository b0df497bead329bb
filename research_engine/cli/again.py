"""`research again`."""

import argparse
import contextlib
import dataclasses
import json

from research_engine.cli import CHANGED, printable
from research_engine.cli.ask import run_progress
from research_engine.cli.terminal import run_async
from research_engine.core.errors import ServiceError
from research_engine.core.records import Changes, Request, Result
from research_engine.core.settings import Settings
from research_engine.engine import Engine, Job
from research_engine.engine.changes import asked_again
from research_engine.runs.history import find_run, latest_repeat

_HEADINGS = {
    "changed": "Changed",
    "unbacked": "No longer backed",
    "new": "New",
    "unchecked": "Could not be checked",
}


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    folder = find_run(settings.home, args.run)
    request = asked_again(latest_repeat(settings.home, folder) if args.latest else folder)
    result = run_async(_ask(settings, request, quiet=args.quiet))
    assert result.changes
    kinds = {change.kind for change in result.changes.items}
    if args.json:
        run = {"id": result.id, "status": result.status, "changed": bool(kinds - {"unchecked"})}
        print(json.dumps(run | dataclasses.asdict(result.changes)))
    elif kinds or not args.quiet:
        print(_written(result, result.changes))
    return CHANGED if kinds - {"unchecked"} else ServiceError.exit_status if kinds else 0


async def _ask(settings: Settings, request: Request, *, quiet: bool) -> Result:
    async with Engine(settings) as engine:
        with contextlib.nullcontext(lambda _: None) if quiet else run_progress() as show:
            return await Job(engine).start(request, None, show)


def _written(result: Result, changes: Changes) -> str:
    count = f"{len(changes.items)} to look at" if changes.items else "nothing has changed"
    lines = [
        printable(result.question),
        f"Since {changes.since[:10]}: {count}; {changes.unchanged} still backed.",
    ]
    for kind, heading in _HEADINGS.items():
        own = [change for change in changes.items if change.kind == kind]
        lines += ["", heading] * bool(own)
        for change in own:
            details = {"was": change.was, "now": change.now, "why": change.reason, "in": change.location}
            lines += [
                f"- {printable(change.claim)}",
                *(f"    {k}: {printable(v)}" for k, v in details.items() if v),
            ]
    return "\n".join([*lines, "", f"Today's report: research export {result.id}"])

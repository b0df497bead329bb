"""`research eval chat`."""

import argparse
import dataclasses
import json
from pathlib import Path

from research_engine.cli import say
from research_engine.cli.chat import chat_sources
from research_engine.cli.terminal import run_async
from research_engine.core.errors import UsageError
from research_engine.core.events import Event, Events
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine import Engine
from research_engine.engine.request import checked_url
from research_engine.evaluation.chat_cases import ChatCase, read_chat_cases
from research_engine.evaluation.chat_generation import generate
from research_engine.evaluation.chat_runner import RESULTS_FORMAT, run_cases, summarize
from research_engine.evaluation.results import Row
from research_engine.flow.draft import Draft
from research_engine.runs.files import write_json, write_text
from research_engine.runs.folder import new_id


def run(args: argparse.Namespace) -> int:
    judge = args.judge_url and checked_url(args.judge_url).rstrip("/")
    settings = Settings.load(search=args.search, judge_base_url=judge, judge_model=args.judge_model)
    # With the memory on, one case would teach the next.
    sources = dataclasses.replace(chat_sources(args, settings), memory=False)
    if not sources.names_a_source:
        raise UsageError("Name the documents to test on, with --file, --data-dir or --library.")
    if args.cases and args.generate_only:
        raise UsageError("Give --cases or --generate-only, not both.")
    out = args.out or settings.home / "evaluations" / f"chat-{new_id()}"
    return run_async(_evaluate(args, settings, sources, out))


async def _evaluate(args: argparse.Namespace, settings: Settings, sources: Request, out: Path) -> int:
    file = args.cases or out / "cases.jsonl"
    given = read_chat_cases(file) if args.cases or file.exists() else None
    say(f"Results are kept in {out}. With that as --out, a stopped run goes on.")
    async with Engine(settings) as engine:
        cases = given or await _generated(engine, sources, args.seed, file)
        if args.generate_only:
            print(file)
            return 0
        rows = await run_cases(engine, cases, sources, out, say)
    outcome = {"format": RESULTS_FORMAT, "summary": (summary := summarize(rows)), "results": rows}
    write_json(out / "results.json", outcome)
    if args.json:
        print(json.dumps(outcome))
    else:
        print("| Category | n | Judge passed | Unscored | Right route | The two agree | Right answer |")
        print("|---|---|---|---|---|---|---|")
        print(
            *(_line(name, tally) for name, tally in (summary["by_category"] | {"all": summary}).items()),
            sep="\n",
        )
        print(f"\nModel calls in a turn that searches: median {summary['median_model_calls']:g}")
    return 0


async def _generated(engine: Engine, sources: Request, seed: int, file: Path) -> list[ChatCase]:
    def show(event: Event) -> None:
        if event.kind in ("case", "notice", "unread"):
            say(event.data["message"])

    cases = await generate(await engine.prepare(sources, Events("", [show]), Draft()), seed)
    write_text(file, "".join(f"{case.model_dump_json()}\n" for case in cases))
    return cases


def _line(name: str, tally: Row) -> str:
    judge, route, agree, right = (
        "–" if tally[key] is None else f"{tally[key]:.0%}"
        for key in ("accuracy", "route_accuracy", "agreement", "answer_accuracy")
    )
    right += f" of {tally['answers']}" * bool(tally["answers"])
    return f"| {name} | {tally['total']} | {judge} | {tally['unscored']} | {route} | {agree} | {right} |"

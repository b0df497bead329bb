"""`research verify`."""

import argparse
import dataclasses
import json
import os
from collections import Counter
from pathlib import Path

from research_engine.checking.checker import load_checker
from research_engine.cli import printable, say
from research_engine.cli.terminal import run_async
from research_engine.errors import UnreadableError
from research_engine.inference.encoders import CrossRanker, load_encoder
from research_engine.inference.store import ModelStore
from research_engine.recheck import audit_report, run_problems
from research_engine.records import FAILED
from research_engine.retrieval.ranking import KeywordRanker
from research_engine.runs.folder import RESULT
from research_engine.runs.history import find_run
from research_engine.settings import Settings
from research_engine.sources.files import read_file
from research_engine.threads import in_thread


def run(args: argparse.Namespace) -> int:
    settings, path = Settings.load(), Path(os.path.expanduser(args.target))
    if os.path.isfile(path) and path.name != RESULT:
        return run_async(_report(path, settings, args.json))
    folder = find_run(settings.home, str(path.parent) if os.path.isfile(path) else args.target)
    checker = load_checker(settings, say, download=False)
    problems = list(dict.fromkeys(run_problems(folder, checker)))
    if args.json:
        print(json.dumps({"ok": not problems, "problems": problems}))
    elif problems:
        print(*map(printable, problems), sep="\n")
    else:
        print(
            "Every hash, quote and verdict holds."
            if checker.entails
            else "Every hash, quote and exact check holds."
        )
    return 1 if problems else 0


async def _report(path: Path, settings: Settings, as_json: bool) -> int:
    try:
        markdown = read_file(path, settings).text
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read {path}: {error}.") from None
    store = ModelStore(settings.models_dir, say)
    ranker = await in_thread(load_encoder, CrossRanker, settings.ranker, store, say) or KeywordRanker()
    checker = await in_thread(load_checker, settings, say)
    claims = []
    async for claim in audit_report(path, markdown, settings, ranker, checker):
        claims.append(claim)
        if not as_json and claim.verdict != "uncited":
            lines = [f"> {quote['quote']} ({quote['location']})" for quote in claim.quotes] + [claim.reason]
            print(
                f"{claim.verdict}: {printable(claim.text)}",
                *(f"    {printable(x)}" for x in lines if x),
                "",
                sep="\n",
            )
    counts = Counter(claim.verdict for claim in claims)
    if counts["uncited"] == len(claims):
        raise UnreadableError(
            f"{path} cites nothing. Links, footnotes and numbered references are understood."
        )
    ok = not any(counts[verdict] for verdict in (*FAILED, "unread"))
    if as_json:
        print(json.dumps({"ok": ok, "claims": [dataclasses.asdict(claim) for claim in claims]}))
    else:
        print("Sentences:", ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return 0 if ok else 1

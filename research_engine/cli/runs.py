"""`research runs` and `research tail`."""

import argparse
import dataclasses
import json
import sys
import time
from pathlib import Path

from research_engine.cli import printable, say
from research_engine.cli.terminal import live_progress
from research_engine.core.settings import Settings
from research_engine.runs.history import find_run, history
from research_engine.runs.tails import follow


def run(args: argparse.Namespace) -> int:
    home = Settings.load().home
    if args.command == "runs":
        entries = history(home)
        if args.json:
            print(json.dumps([dataclasses.asdict(entry) for entry in entries]))
        elif not entries:
            say(f"There are no runs in {home} yet.")
        else:
            print(*(f"{e.id}  {e.status:<11}  {printable(e.question)[:80]}" for e in entries), sep="\n")
        return 0
    with live_progress(sys.stdout) as show:
        for event in follow(find_run(home, args.run or _latest(home))):
            print(json.dumps(dataclasses.asdict(event)), flush=True) if args.json else show(event)
    return 0


def _latest(home: Path) -> str:
    """The folder of the live run, or else of the newest."""
    if not (entries := history(home)):
        say("Waiting for a run to start")
    while not entries:
        time.sleep(0.3)
        entries = history(home)
    return min(entries, key=lambda entry: entry.status != "running").folder

"""`research verify`."""

import argparse
import dataclasses
import json
import os
import textwrap
from pathlib import Path

from research_engine.auditing.audit import audit_report
from research_engine.auditing.cited import CitedSources, in_folder
from research_engine.auditing.reports import report_in
from research_engine.checking.loading import load_checker, means_used
from research_engine.cli import printable, say
from research_engine.cli.terminal import run_async
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.engine import Engine
from research_engine.engine.recheck import recheck
from research_engine.rendering.audited import Outcome, audit_page, outcome_of, tally
from research_engine.runs.files import write_output
from research_engine.runs.folder import RESULT
from research_engine.runs.history import find_run

OPENING_CHARS = 90


def run(args: argparse.Namespace) -> int:
    settings, path = Settings.load(), Path(os.path.expanduser(args.target))
    if os.path.isfile(path) and path.name != RESULT:
        return run_async(_report(path, settings, args))
    folder = find_run(settings.home, str(path.parent) if os.path.isfile(path) else args.target)
    checker = load_checker(settings, say, download=False)
    found = recheck(folder, checker)
    means = means_used(checker, settings)
    if args.json:
        lists = {"problems": found.problems, "doubts": found.doubts}
        print(json.dumps({"ok": not found.problems, **lists, "checked_with": means}))
    else:
        holds = "verdict" if checker.entails else "exact check"
        intact = "The folder is intact." if found.doubts else f"Every hash, quote and {holds} holds."
        print(*map(printable, found.problems or [intact]), sep="\n")
        if found.doubts:
            print("\nThe run had another checker. This one doubts:")
            print(*(f"  {printable(doubt)}" for doubt in found.doubts), sep="\n")
        say(f"Checked with {means}.")
    if args.html:
        _save(args.html, audit_page(folder.path.name, found.sentences, means, found.problems))
    return 1 if found.problems else 0


async def _report(path: Path, settings: Settings, args: argparse.Namespace) -> int:
    cited, sentences = await in_thread(report_in, path, settings), []
    async with Engine(settings) as engine:
        ranker, checker = await engine.encoders(say)
        sources = CitedSources(engine.pages.read, in_folder(path.parent), settings)
        async for sentence in audit_report(cited, sources, ranker, checker):
            sentences.append(sentence)
            if not args.json and sentence.verdict != "uncited":
                lines = [f"> {q.quote} ({q.location})" for q in sentence.quotes] + [sentence.reason]
                details = (f"    {printable(line)}" for line in lines if line)
                print(f"{sentence.verdict}: {printable(sentence.text)}", *details, "", sep="\n", flush=True)
    outcome = outcome_of(sentences, means_used(checker, settings))
    if args.json:
        print(json.dumps(dataclasses.asdict(outcome)))
    else:
        _summarise(outcome)
        say(f"Checked with {outcome.checked_with}.")
    if args.html:
        _save(args.html, audit_page(path.name, sentences, outcome.checked_with))
    return 0 if outcome.ok else 1


def _summarise(outcome: Outcome) -> None:
    print(outcome.summary)
    for number, sentence in enumerate(outcome.claims, 1):
        if sentence.fails:
            opening = textwrap.shorten(printable(sentence.text), OPENING_CHARS, placeholder=" …")
            print(f"{number:>4}. {opening}\n      {printable(sentence.reason)}")
    for source in outcome.unread:
        print(printable(f"Could not read {source.location}: {source.reason}"))
    print("Sentences:", tally(outcome.claims))


def _save(path: Path, page: str) -> None:
    write_output(path, page.encode(errors="replace"))
    say(f"Wrote {path}")

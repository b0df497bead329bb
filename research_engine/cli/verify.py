"""`research verify`."""

import argparse
import dataclasses
import json
import os
import textwrap
from collections.abc import Sequence
from pathlib import Path

from research_engine.checking.auditing import audit_report
from research_engine.checking.loading import load_checker, means_used
from research_engine.cli import printable, say
from research_engine.cli.terminal import run_async
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Audited
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.engine.recheck import recheck
from research_engine.inference.encoders import CrossRanker
from research_engine.inference.store import ModelStore, load_encoder
from research_engine.rendering.audited import audit_page, headline, tally
from research_engine.retrieval.ranking import KeywordRanker
from research_engine.runs.files import write_output
from research_engine.runs.folder import RESULT
from research_engine.runs.history import find_run
from research_engine.sources.files import read_file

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
    try:
        markdown = read_file(path, settings).text
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read {path}: {error}.") from None
    store = ModelStore(settings.models_dir, say)
    ranker = await in_thread(load_encoder, CrossRanker, settings.ranker, store, say) or KeywordRanker()
    checker = await in_thread(load_checker, settings, say)
    sentences = []
    async for sentence in audit_report(path, markdown, settings, ranker, checker):
        sentences.append(sentence)
        if not args.json and sentence.verdict != "uncited":
            lines = [f"> {q['quote']} ({q['location']})" for q in sentence.quotes] + [sentence.reason]
            details = (f"    {printable(line)}" for line in lines if line)
            print(f"{sentence.verdict}: {printable(sentence.text)}", *details, "", sep="\n", flush=True)
    if all(sentence.verdict == "uncited" for sentence in sentences):
        raise UnreadableError(
            f"{path} cites nothing. Links, footnotes and numbered references are understood."
        )
    ok, means = not any(sentence.fails for sentence in sentences), means_used(checker, settings)
    if args.json:
        claims = [dataclasses.asdict(sentence) for sentence in sentences]
        print(json.dumps({"ok": ok, "claims": claims, "checked_with": means}))
    else:
        _summarise(sentences)
        say(f"Checked with {means}.")
    if args.html:
        _save(args.html, audit_page(path.name, sentences, means))
    return 0 if ok else 1


def _summarise(sentences: Sequence[Audited]) -> None:
    print(headline(sentences))
    for number, sentence in enumerate(sentences, 1):
        if sentence.fails:
            opening = textwrap.shorten(printable(sentence.text), OPENING_CHARS, placeholder=" …")
            print(f"{number:>4}. {opening}\n      {printable(sentence.reason)}")
    print("Sentences:", tally(sentences))


def _save(path: Path, page: str) -> None:
    write_output(path, page.encode(errors="replace"))
    say(f"Wrote {path}")

"""`research check`."""

import argparse
import json

from research_engine.checking.loading import load_checker, means_used
from research_engine.cli import say
from research_engine.core.settings import Settings
from research_engine.evaluation.cases import Pair, read_cases


def run(args: argparse.Namespace) -> int:
    pairs = read_cases(args.pairs, Pair)
    settings = Settings.load()
    checker = load_checker(settings, say)
    for pair in pairs:
        finding = checker.check_text(pair.claim, pair.evidence)
        line = {"id": pair.id, "verdict": finding.verdict, "score": finding.score, "reason": finding.reason}
        print(json.dumps(line), flush=True)
    say(f"Checked with {means_used(checker, settings)}.")
    return 0

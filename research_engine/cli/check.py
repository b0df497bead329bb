"""`research check`."""

import argparse
import json

from research_engine.checking.checker import load_checker
from research_engine.cli import say
from research_engine.evaluation.cases import Pair, read_cases
from research_engine.settings import Settings


def run(args: argparse.Namespace) -> int:
    pairs = read_cases(args.pairs, Pair)
    checker = load_checker(Settings.load(), say)
    for pair in pairs:
        finding = checker.check_text(pair.claim, pair.evidence)
        line = {"id": pair.id, "verdict": finding.verdict, "score": finding.score, "reason": finding.reason}
        print(json.dumps(line), flush=True)
    return 0

"""`research eval pairs`."""

import argparse

from research_engine.cli import say
from research_engine.cli.evaluate import print_figures
from research_engine.evaluation.pairs import VERDICTS, judged, pairs_of, write_pairs


def run(args: argparse.Namespace) -> int:
    pairs = pairs_of([args.one, *filter(None, [args.other])])
    write_pairs(pairs, args.out)
    if (args.out / VERDICTS).exists():
        print_figures(judged(pairs, args.out), as_json=args.json)
    else:
        say(f"Give {args.out} to a judge, who writes {VERDICTS} there. Then run this again for the figures.")
    return 0

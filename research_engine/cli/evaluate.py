"""`research eval`."""

import argparse
import json

from research_engine.checking.loading import load_checker
from research_engine.cli import say
from research_engine.cli.ask import request_from
from research_engine.cli.terminal import run_async
from research_engine.core.settings import Settings
from research_engine.evaluation.cases import LabelledPair, Question, choose, read_rows, validated
from research_engine.evaluation.results import Row
from research_engine.evaluation.runner import run_questions
from research_engine.evaluation.summary import Figure, summarize_claims, summarize_questions


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    rows = read_rows(args.cases)
    if rows and "claim" in rows[0][1]:
        pairs = choose(validated(args.cases, rows, LabelledPair), args.split, args.kind, args.limit)
        checker = load_checker(settings, say)
        figures = summarize_claims(pairs, [checker.check_text(p.claim, p.evidence).published for p in pairs])
    else:
        questions = choose(validated(args.cases, rows, Question), args.split, args.kind, args.limit)
        figures = summarize_questions(_answered(questions, args, settings))
    print_figures(figures, as_json=args.json)
    return 0


def print_figures(figures: list[Figure], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps([vars(figure) for figure in figures]))
    else:
        print("| System | Figure | Value | 95% interval | n |\n|---|---|---|---|---|")
        print(*(figure.row() for figure in figures), sep="\n")


def _answered(questions: list[Question], args: argparse.Namespace, settings: Settings) -> list[Row]:
    template = request_from(args, settings, "")
    out = args.out or settings.home / "evaluations" / args.cases.stem
    say(f"Results are kept in {out}; a question that is already there is not asked again.")
    short = any(not (q.wants_a_report or q.history) and (q.answers or not q.has_an_answer) for q in questions)
    systems = [args.only] if args.only else ["ours", *["top-sentence"] * short, *["baseline"] * args.baseline]
    replies = settings.home / "evaluations" / "replies.jsonl" if args.cache else None
    return run_async(run_questions(questions, systems, template, settings, out, say, replies, args.cases))

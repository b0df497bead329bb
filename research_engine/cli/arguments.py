"""The command line's grammar."""

import argparse
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from research_engine.errors import UsageError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    top, commands = build()
    if argv and argv[0] in ("-h", "--help", "help"):
        top.parse_args(["--help"])
    if argv and argv[0] in commands:
        return commands[argv[0]].parse_intermixed_args(argv[1:])
    if len(argv) == 1 and (close := difflib.get_close_matches(argv[0], commands, 1, 0.8)):
        raise UsageError(f"Did you mean `research {close[0]}`? To ask about that word, use `research ask`.")
    return commands["ask"].parse_intermixed_args(argv)


def build() -> tuple[Parser, dict[str, Parser]]:
    top = Parser(
        prog="research",
        description="Answers in which every sentence cites the exact words of a saved source.",
        epilog='research "question" is short for research ask "question".',
    )
    subparsers = top.add_subparsers(metavar="COMMAND")
    commands: dict[str, Parser] = {}

    def command(name: str, summary: str, module: str | None = None) -> Parser:
        commands[name] = subparsers.add_parser(name, help=summary, description=summary)
        commands[name].set_defaults(command=name, module=module or name)
        return commands[name]

    _ask(command("ask", "answer a question, with checked citations"))

    search = command("search", "search the web; needs no model", "tools")
    search.add_argument("words", nargs="+", metavar="QUERY")
    _search_flag(search)
    _json_flag(search)

    read = command("read", "print a page or file as the agent reads it; needs no model", "tools")
    read.add_argument("location", metavar="PATH_OR_URL")
    _json_flag(read)

    check = command("check", "check claims against evidence")
    check.add_argument(
        "pairs", type=Path, metavar="PAIRS.jsonl", help="{id, claim, evidence} lines; - for stdin"
    )

    models = command("models", "list, download, convert or serve models")
    models.add_argument("action", choices=["list", "pull", "convert", "serve"])
    models.add_argument("names", nargs="*", metavar="NAME", help="default: the models that the settings name")
    models.add_argument("--port", type=positive, help="for serve (default: PORT, or 8081)")
    models.add_argument(
        "--unconverted", action="store_true", help="for list: only encoders that await `convert`"
    )

    doctor = command("doctor", "try each service, and name the cure for each fault")
    _search_flag(doctor)

    _eval(command("eval", "score the agent on questions, or the checker on labelled claims", "evaluate"))
    return top, commands


def _ask(ask: Parser) -> None:
    ask.add_argument("words", nargs="*", metavar="WORD", help="the question; with none, you are asked for it")
    _depth_flag(ask, "standard")
    _source_flags(ask)
    _json_flag(ask)
    ask.add_argument(
        "--out", type=Path, metavar="DIR", help="the run's folder (default: under RESEARCH_HOME)"
    )


def _eval(evaluate: Parser) -> None:
    evaluate.add_argument("cases", type=Path, metavar="FILE.jsonl")
    evaluate.add_argument("--split", help="only rows of this split")
    evaluate.add_argument("--kind", action="append", default=[], help="only rows of this kind; repeatable")
    evaluate.add_argument("--limit", type=positive, metavar="N", help="the first N rows of each kind")
    evaluate.add_argument("--baseline", action="store_true", help="also run the plain baseline")
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="where results are kept, and resumed from")
    _depth_flag(evaluate, "quick")
    _source_flags(evaluate)
    _json_flag(evaluate)


def _depth_flag(parser: Parser, default: str) -> None:
    parser.add_argument(
        "--depth", choices=["quick", "standard", "deep"], default=default, help=f"default: {default}"
    )


def _source_flags(parser: Parser) -> None:
    group = parser.add_argument_group("sources", "Naming one turns web search off, unless --web is given.")
    group.add_argument("--file", type=Path, action="append", default=[], help="a file to read; repeatable")
    group.add_argument(
        "--data-dir",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a folder to search; repeatable",
    )
    group.add_argument("--url", action="append", default=[], help="a page to read; repeatable")
    group.add_argument("--web", action=argparse.BooleanOptionalAction, help="search the web")
    _search_flag(parser)


def _search_flag(parser: Parser) -> None:
    parser.add_argument(
        "--search", choices=["searxng", "duckduckgo"], help="default: RESEARCH_SEARCH, or searxng"
    )


def _json_flag(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)

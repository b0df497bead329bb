"""The command line's grammar."""

import argparse
import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from research_engine.core.errors import UsageError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    top, commands = build()
    if argv and argv[0] in ("-h", "--help", "help"):
        top.parse_args(["--help"])
    if list(argv[:2]) == ["eval", "chat"]:
        return _eval_chat().parse_args(argv[2:])
    if list(argv[:2]) == ["eval", "pairs"]:
        return _eval_pairs().parse_args(argv[2:])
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

    _json_flag(command("runs", "list past runs"))

    resume = command("resume", "finish an interrupted run", "ask")
    resume.add_argument("run", metavar="ID_OR_FOLDER")
    _search_flag(resume)
    _password_flag(resume)
    _json_flag(resume)

    again = command("again", "ask a past run's question again, and show what has changed")
    again.epilog = "The exit status is 0 if nothing has changed, and 5 if something has."
    again.add_argument("run", metavar="ID_OR_FOLDER")
    again.add_argument(
        "--latest", action="store_true", help="compare with the last time that it was asked again"
    )
    again.add_argument("--quiet", action="store_true", help="print nothing but changes and errors")
    _search_flag(again)
    _password_flag(again)
    _json_flag(again)

    tail = command("tail", "follow a run's events", "runs")
    tail.add_argument("run", nargs="?", metavar="ID_OR_FOLDER", help="default: the live run, or the latest")
    _json_flag(tail)

    verify = command("verify", "check a run again offline, or audit a report from any tool")
    verify.add_argument("target", metavar="RUN_FOLDER_OR_REPORT")
    verify.add_argument("--html", type=Path, metavar="FILE", help="also write the audited report as a page")
    _json_flag(verify)

    search = command("search", "search the web; needs no model", "tools")
    search.add_argument("words", nargs="+", metavar="QUERY")
    _search_flag(search)
    _engine_flags(search)
    _json_flag(search)

    read = command("read", "print a page or file as the agent reads it; needs no model", "tools")
    read.add_argument("location", metavar="PATH_OR_URL")
    _password_flag(read)
    _json_flag(read)

    export = command("export", "write a run's report in another format")
    export.add_argument("run", metavar="ID_OR_FOLDER")
    formats = ["md", "markdown", "json", "html", "docx", "pdf", "csv", "xlsx", "bib", "bibtex", "ris", "csl"]
    export.add_argument(
        "--format", type=str.lower, choices=formats, help="default: the suffix of --out, or md"
    )
    export.add_argument("--out", "-o", type=Path, metavar="FILE", help="default: standard output")

    _library(command)

    chat = command("chat", "hold a conversation over files, the library, the memory or a past run")
    chat.add_argument("--run", metavar="ID_OR_FOLDER", help="follow up this run's report and sources")
    chat.add_argument("--resume", metavar="ID", help="go on with a stored conversation")
    chat.add_argument("--list", action="store_true", help="list the stored conversations")
    _source_flags(chat, "The web is searched only with --web.")
    _json_flag(chat)

    serve = command("serve", "serve the web UI and the HTTP API")
    serve.add_argument("--host", default="127.0.0.1", help="beyond loopback, RESEARCH_TOKEN is needed")
    serve.add_argument("--port", type=positive, default=8800, help="default: 8800")
    _source_flags(serve)
    _source_flags(command("mcp", "offer research, search, read and verify as MCP tools, over stdio", "serve"))

    check = command("check", "check claims against evidence")
    check.add_argument(
        "pairs", type=Path, metavar="PAIRS.jsonl", help="{id, claim, evidence} lines; - for stdin"
    )

    models = command("models", "list, download, convert, serve or unload models; build a faster server")
    models.add_argument("action", choices=["list", "pull", "convert", "serve", "build", "stop"])
    models.add_argument(
        "names", nargs="*", metavar="NAME", help="for pull and serve, by default those of the settings"
    )
    models.add_argument("--port", type=positive, help="for serve (default: PORT, or 8081)")
    models.add_argument("--embeddings", action="store_true", help="for serve: embed, with mean pooling")

    doctor = command("doctor", "try each service, and name the cure for each fault")
    _search_flag(doctor)

    _eval(command("eval", "score the agent on questions, or the checker on labelled claims", "evaluate"))
    return top, commands


def _ask(ask: Parser) -> None:
    ask.add_argument(
        "question", nargs="*", metavar="WORD", help="the question; with none, you are asked for it"
    )
    _method_flags(ask, "standard")
    ask.add_argument("--language", help="of the report (default: the question's)")
    ask.add_argument("--words", type=positive, metavar="N", help="about how long the report should be")
    ask.add_argument("--rounds", type=int, metavar="N", help="of gap research (default: standard 1, deep 3)")
    ask.add_argument(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="repair twice below this grounding score (default: 8.0)",
    )
    ask.add_argument(
        "--batch", type=Path, metavar="FILE", help="a question a line; prints a JSON line for each"
    )
    ask.add_argument(
        "--plan",
        dest="review",
        action="store_true",
        help="see and edit the report's plan first; in a pipe, only print it",
    )
    ask.add_argument("--plan-file", type=Path, metavar="FILE", help="follow a plan that --plan printed")
    _source_flags(ask)
    _json_flag(ask)
    ask.add_argument(
        "--out", type=Path, metavar="DIR", help="the run's folder (default: under RESEARCH_HOME)"
    )


def _library(command: Callable[..., Parser]) -> None:
    ingest = command("ingest", "add files and folders to the library, or bring them up to date", "library")
    ingest.epilog = (
        "Formats: PDF; Word, PowerPoint and Excel; OpenDocument; RTF; EPUB; HTML; Markdown, reStructuredText "
        "and LaTeX; CSV, JSON and XML; e-mail; notebooks; subtitles; source code; text; pictures; "
        "a ZIP of these."
    )
    _password_flag(ingest)
    _repeated(ingest, "--collection", "collections", "NAME", "put them in this collection")
    ingest.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="default: all given before")
    ingest.add_argument("--no-embed", action="store_true", help="stop once keyword search works")
    _json_flag(ingest)

    library = command("library", "list, search, collect, remove or index again the library's documents")
    library.add_argument(
        "action",
        nargs="?",
        default="list",
        choices=["list", "search", "remove", "reindex", "collections", "collect", "uncollect", "rename"],
    )
    library.add_argument(
        "words",
        nargs="*",
        metavar="WORD",
        help="the query; ids or paths; or a collection and those, or its new name",
    )
    _repeated(library, "--collection", "collections", "NAME", "only this collection")
    kind = library.add_mutually_exclusive_group()
    kind.add_argument("--memory", action="store_true", help="the remembered research instead")
    kind.add_argument("--cached", action="store_true", help="the text kept of --data-dir folders instead")
    library.add_argument("--limit", type=positive, default=10, metavar="N", help="of results (default: 10)")
    _json_flag(library)


def _eval(evaluate: Parser) -> None:
    evaluate.epilog = (
        "`research eval chat` tests the chat. `research eval pairs` sets answers before a judge."
    )
    evaluate.add_argument("cases", type=Path, metavar="FILE.jsonl")
    evaluate.add_argument("--split", help="only rows of this split")
    evaluate.add_argument("--kind", action="append", default=[], help="only rows of this kind; repeatable")
    evaluate.add_argument("--limit", type=positive, metavar="N", help="the first N rows of each kind")
    evaluate.add_argument("--baseline", action="store_true", help="also run the plain baseline")
    evaluate.add_argument("--out", type=Path, metavar="DIR", help="where results are kept, and resumed from")
    evaluate.add_argument("--only", choices=("evidence",), help="score this step, and write nothing")
    evaluate.add_argument(
        "--no-cache", dest="cache", action="store_false", help="ask the model every prompt anew"
    )
    _method_flags(evaluate, "quick")
    _source_flags(evaluate)
    _json_flag(evaluate)


def _eval_pairs() -> Parser:
    about = "set two evaluations' answers side by side for a judge, and read the verdicts back"
    parser = Parser(prog="research eval pairs", description=about)
    parser.set_defaults(command="eval pairs", module="evaluate_pairs")
    parser.add_argument("one", type=Path, metavar="DIR", help="the --out folder of `research eval`")
    parser.add_argument("other", type=Path, metavar="OTHER", nargs="?", help="that of another system")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the judge's folder")
    _json_flag(parser)
    return parser


def _eval_chat() -> Parser:
    parser = Parser(prog="research eval chat", description="test the chat's behaviour on your own documents")
    parser.set_defaults(command="eval chat", module="evaluate_chat")
    parser.add_argument("--cases", type=Path, metavar="FILE", help="a test set (default: generate one)")
    parser.add_argument("--generate-only", action="store_true", help="write the test set and stop")
    parser.add_argument("--seed", type=int, default=0, help="for choosing what to ask about")
    parser.add_argument("--judge-url", metavar="URL", help="default: JUDGE_BASE_URL, or the chat's server")
    parser.add_argument("--judge-model", metavar="NAME", help="default: JUDGE_MODEL, or that server's model")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where results are kept, and resumed from")
    _source_flags(parser, "The web is searched only with --web.")
    _json_flag(parser)
    return parser


def _method_flags(parser: Parser, depth: str) -> None:
    parser.add_argument(
        "--depth", choices=["quick", "standard", "deep"], default=depth, help=f"default: {depth}"
    )
    parser.add_argument(
        "--mode", choices=["plan_a", "agent", "legacy"], help="default: RESEARCH_MODE, or plan_a"
    )


def _source_flags(
    parser: Parser, rule: str = "Naming a source turns web search off, unless --web is given."
) -> None:
    group = parser.add_argument_group("sources", rule)
    for flag, field, kind, metavar, summary in (
        ("--file", "files", Path, "FILE", "a file to read"),
        ("--data-dir", "data_dirs", Path, "DIR", "a folder to search"),
        ("--url", "urls", str, "URL", "a page to read"),
        ("--zim", "zims", Path, "FILE", "a Kiwix archive to search"),
        ("--site", "sites", str, "SITE", "search only this site"),
        ("--exclude-site", "exclude_sites", str, "SITE", "never read this site"),
        ("--collection", "collections", str, "NAME", "search this collection of the library"),
    ):
        _repeated(group, flag, field, metavar, summary, kind)
    group.add_argument("--library", action="store_true", help="search the library")
    group.add_argument("--since", metavar="DATE", help="skip older pages: 2024-05-31, 2024, 30d, week…")
    group.add_argument("--web", action=argparse.BooleanOptionalAction, help="search the web")
    _search_flag(parser)
    _engine_flags(parser)
    _password_flag(parser)


def _repeated(
    parser: argparse._ActionsContainer, flag: str, field: str, metavar: str, summary: str, kind: type = str
) -> None:
    parser.add_argument(
        flag,
        dest=field,
        type=kind,
        action="append",
        default=[],
        metavar=metavar,
        help=f"{summary}; repeatable",
    )


def _engine_flags(parser: Parser) -> None:
    _repeated(parser, "--category", "categories", "NAME", "SearXNG's: general, science, news, it…")
    _repeated(parser, "--engine", "engines", "NAME", "SearXNG's: arxiv, pubmed…")


def _password_flag(parser: Parser) -> None:
    parser.add_argument(
        "--password", metavar="TEXT", help="of locked files; - asks for it (default: FILE_PASSWORD)"
    )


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

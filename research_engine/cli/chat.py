"""`research chat`."""

import argparse
import contextlib
import dataclasses
import itertools
import json
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from research_engine.chat import has_sources, reply
from research_engine.chat.conversation import Conversation, Turn, conversations
from research_engine.cli import printable, printable_code, say, shell_word, whereabouts
from research_engine.cli.ask import request_from
from research_engine.cli.terminal import run_async
from research_engine.core.errors import ResearchError, UsageError
from research_engine.core.records import Claim, Request, Section
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.engine import Engine
from research_engine.engine.request import settle_sources
from research_engine.rendering.phrases import phrases, without_tables
from research_engine.runs.history import find_run

_NO_TURN: dict[str, object] = {"route": None, "path": [], "answer": "", "claims": []}


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(search=args.search)
    if not args.list:
        return run_async(_converse(_conversation(args, settings), settings, as_json=args.json))
    listed = conversations(settings.home)
    if args.json:
        print(json.dumps([dataclasses.asdict(entry) for entry in listed]))
    elif not listed:
        say("There are no conversations yet.")
    for entry in [] if args.json else listed:
        print(f"{entry.id}  {entry.turns:>3}  {printable(entry.title)[:80]}")
    return 0


def chat_sources(args: argparse.Namespace, settings: Settings, *, on_a_run: bool = False) -> Request:
    """Unlike a question, a conversation searches the web only when it is told to."""
    request = request_from(args, settings, "?")
    return settle_sources(dataclasses.replace(request, web=bool(args.web)), default_folder=not on_a_run)


def _conversation(args: argparse.Namespace, settings: Settings) -> Conversation:
    if args.resume:
        if request_from(args, settings, "?").names_a_source or args.web or args.run:
            raise UsageError(
                "A conversation keeps the sources that it began with. Leave out the source flags."
            )
        return Conversation.reopen(settings.home, args.resume)
    report = find_run(settings.home, args.run) if args.run else None
    if report:
        report.result()  # it must have ended
    return Conversation.begin(settings.home, chat_sources(args, settings, on_a_run=bool(report)), report)


async def _converse(conversation: Conversation, settings: Settings, *, as_json: bool) -> int:
    at_keyboard, status = sys.stdin.isatty(), 0
    if not has_sources(conversation):
        say(phrases("en")["chat_no_sources"])
    for turn in conversation.turns() if at_keyboard and not as_json else []:
        print(f"> {printable(turn.message)}")
        _print(turn, as_json=False)
    try:
        async with Engine(settings) as engine:
            while (message := await _next_message(at_keyboard)) is not None:
                try:
                    with _progress() as tell:
                        turn = await reply(engine, conversation, message, tell)
                except ResearchError as error:  # the next message may fare better
                    status = error.exit_status
                    say(f"research: {error}")
                    if as_json:
                        print(json.dumps(_NO_TURN | {"error": str(error)}), flush=True)
                    await engine.release_models()
                else:
                    _print(turn, as_json=as_json)
    finally:
        if conversation.has_turns:
            say(f"To go on later: research chat --resume {conversation.id}")
        else:
            with contextlib.suppress(ResearchError):  # it is listed nowhere, and another may be using it
                conversation.delete()
    return status


async def _next_message(at_keyboard: bool) -> str | None:
    if at_keyboard:
        print("> ", end="", file=sys.stderr, flush=True)
    line = (await in_thread(sys.stdin.buffer.readline)).decode(errors="replace")
    return None if not line or (at_keyboard and line.strip().lower() in ("exit", "quit")) else line.strip()


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    console = Console(stderr=True)
    with console.status("Working") if console.is_terminal else contextlib.nullcontext() as spinner:
        yield lambda message: spinner.update(Text(printable(message))) if spinner else None


def _print(turn: Turn, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(dataclasses.asdict(turn)), flush=True)
        return
    console, quotes = Console(highlight=False, soft_wrap=True), []
    for line in _lines(turn):
        console.print(Text(printable_code(line)))
    for claim in (c for position, c in enumerate(turn.claims) if c.published and position not in turn.code):
        quotes += [claim.calculation.working] if claim.calculation else []
        for c in claim.citations:
            origin = whereabouts(turn.sources[c.source - 1].location, c.place, c.page)
            quotes.append(f"[{c.source}] “{c.quote}” {origin}")
    quotes += (f"Closest: “{c.quote}” {whereabouts(c.location, c.place, c.page)}" for c in turn.closest)
    offers = [f"research ask {shell_word(question)}" for question in turn.uncovered]
    for line in filter(None, [*dict.fromkeys(quotes), *offers]):
        console.print(Text(f"  {printable(line)}", "dim"))
    console.print()


def _lines(turn: Turn) -> list[str]:
    """Claims that are in no section, as a table of differences is not, come last."""
    placed = {position for section in turn.sections for position in section.claims}
    rest = [n for n, claim in enumerate(turn.claims) if claim.published and n not in placed]
    lines, texts = list[str](), without_tables(turn.claims, turn.sections)
    for section in [*turn.sections, Section("answer", None, "", rest)]:
        lines += ["", section.heading] if section.heading else []
        steps, goes_on = itertools.count(1), False
        for position in section.claims:
            claim = turn.claims[position]
            if position in turn.code:
                lines += ["", *(f"    {line}" for line in claim.citations[0].quote.splitlines())]
            elif goes_on and (section.layout == "prose" or position in section.runs_on):
                lines[-1] += f" {_sentence(texts[position], claim)}"
            else:
                marker = (
                    f"{next(steps)}. " if section.layout == "steps" else "- " * (section.layout == "bullets")
                )
                lines.append(marker + _sentence(texts[position], claim))
            goes_on = position not in turn.code
    closing = turn.remark or turn.answer * (not lines)
    return [*filter(None, [turn.notice]), *lines, *filter(None, [closing])]


def _sentence(text: str, claim: Claim) -> str:
    numbers = "".join(f"[{number}]" for number in sorted({c.source for c in claim.citations}))
    return f"{printable(text)} {numbers}" + f" ({claim.verdict})" * (
        claim.verdict not in ("supported", "quoted")
    )

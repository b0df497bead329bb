"""The `research` command. Each subcommand is imported only when it runs, so `--help` is instant."""

import getpass
import importlib
import io
import os
import re
import shlex
import sys
from collections.abc import Sequence

from research_engine.cli.arguments import parse
from research_engine.core.errors import ResearchError

NOT_FOUND = 3
CHANGED = 5
CANCELLED = 130
_DISK_CURE = "Check its free space and permissions."


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        if password := getattr(args, "password", None):  # every command's settings then have it
            os.environ["FILE_PASSWORD"] = getpass.getpass() if password == "-" else password
        status: int = importlib.import_module(f"{__name__}.{args.module}").run(args)
        sys.stdout.flush()
    except ResearchError as error:
        print(f"research: {printable(str(error))}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("research: stopped.", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(CANCELLED)  # a reader or an encoder may be mid-call in native code
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python flushes it again at exit
        if isinstance(error, BrokenPipeError):  # as in `research read … | head`
            return 0
        say(f"research: Cannot use {error.filename or 'the output'}: {error.strerror or error}. {_DISK_CURE}")
        return 1
    return status


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def whereabouts(location: str, place: str, page: int | None) -> str:
    return ", ".join(filter(None, (location, place or f"page {page}" * bool(page))))


def printable(text: str) -> str:
    """One line, with nothing in it that could steer a terminal."""
    return " ".join(printable_code(text).split())


def printable_code(line: str) -> str:
    """The same, but with its spaces, which have meaning in code."""
    return re.sub("[\x00-\x1f\x7f-\x9f]", " ", line.expandtabs())


def shell_word(text: str) -> str:
    """For a command that the user may paste."""
    return f'"{text}"' if os.name == "nt" else shlex.quote(text)

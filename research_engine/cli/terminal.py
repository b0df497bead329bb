"""Progress on stderr, the report on stdout."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Coroutine, Iterator
from typing import Any, TextIO, TypeVar

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from research_engine.cli import printable
from research_engine.core.events import Event, Listener
from research_engine.core.records import Result

T = TypeVar("T")


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end. SIGTERM stops it as Ctrl-C does."""

    async def stoppable() -> T:
        task = asyncio.current_task()
        assert task is not None
        with contextlib.suppress(NotImplementedError):  # Windows
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await work

    try:
        return asyncio.run(stoppable())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


@contextlib.contextmanager
def live_progress(file: TextIO | None = None) -> Iterator[Listener]:
    """A line for each step. A terminal also gets a spinner."""
    console = Console(file=file or sys.stderr, highlight=False)
    spinner = Spinner("dots")
    live = Live(
        spinner, console=console, refresh_per_second=4, transient=True, redirect_stdout=sys.stdout.isatty()
    )
    heartbeats = 0

    def show(event: Event) -> None:
        nonlocal heartbeats
        message = printable(event.data["message"])
        style = "dim" if event.data.get("published") is False else _STYLES.get(event.kind, "")
        line = Text.assemble((f"{event.agent:>10}  ", "cyan"), (message, style))
        heartbeats = heartbeats + 1 if event.kind == "progress" else 0
        if console.is_terminal and event.stage != "start":  # downloads draw their own bars
            spinner.update(text=Text(message if heartbeats else "Working"))
            live.start()
        if not heartbeats or (not console.is_terminal and heartbeats % 10 == 0):
            console.print(line, soft_wrap=True)

    try:
        yield show
    finally:
        live.stop()


_STYLES = {"warning": "yellow", "unread": "yellow", "read": "dim", "progress": "dim"}


def print_result(result: Result, *, as_json: bool) -> None:
    if as_json:
        print(result.to_json())
    elif sys.stdout.isatty():
        from rich.markdown import Markdown

        console = Console()
        console.print(Markdown(result.report), width=min(console.width, 100))
    else:
        print(result.report, end="")
    sys.stdout.flush()

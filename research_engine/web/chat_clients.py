"""What chat programs such as Open WebUI send besides a plain question."""

import contextlib
import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from research_engine.chat.history import RECENT_CHARS, history_of
from research_engine.core.addresses import is_url
from research_engine.core.errors import ResearchError
from research_engine.core.records import Result
from research_engine.core.threads import in_thread
from research_engine.engine import Engine
from research_engine.flow.plan import read_message
from research_engine.inference.chat import Call, Reply
from research_engine.readers.text import one_line
from research_engine.retrieval.words import terms
from research_engine.runs.folder import REPORT, RunFolder
from research_engine.runs.history import history

RECENT_RUNS = 200  # in which an answer is looked for


def chore_reply(message: str) -> str | None:
    """The reply to a request for a chat's title, tags or suggestions, which is no question to research."""
    if not message.lstrip().startswith("### Task:") or not re.search(
        "<chat_history>|### Chat History|<text>", message
    ):
        return None
    task, _, history = message.partition("### Chat History")
    asked = re.search(r"^USER: (.+)", history, re.M | re.I)
    title = textwrap.shorten(asked[1][:300] if asked else "Research", 50, placeholder="…")
    replies = {"title": title, "tags": ["Research"], "follow_ups": [], "queries": [], "text": ""}
    wanted = {key: value for key, value in replies.items() if f'"{key}"' in task}
    return json.dumps(wanted or replies, ensure_ascii=False)


async def standing_alone(
    message: str, asked: Sequence[str], answer: str, engine: Engine, *, web: bool
) -> str:
    """A follow-up, with what it takes from the questions before it and from the last answer."""
    stored = await in_thread(_result_behind, answer, engine.settings.home)
    if stored and not (web and _read_local_text(stored)):
        last = stored.answer
    else:  # what may have come from a local file must not get into a web query unseen
        lines = answer[: 10 * RECENT_CHARS].split("\n") * (not web)
        last = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    before = history_of(list(map(one_line, asked)), one_line(last))

    async def ask(call: Call) -> Reply:
        return await (await engine.models(lambda _: None)).writer.complete(call)

    task = await read_message(message, None, ask, before)
    if (terms(task.question) - terms(message)).isdisjoint(terms(before)):
        return message
    return f"{task.question} {message}" if task.kind in ("rewrite", "rewrite-report") else task.question


def _result_behind(answer: str, home: Path) -> Result | None:
    """A client sends back only the text, perhaps after the steps that were streamed."""
    answer = answer.rstrip()
    for entry in history(home)[:RECENT_RUNS]:
        with contextlib.suppress(ResearchError):  # it has no result, or is being deleted
            folder = RunFolder(Path(entry.folder))
            if (report := folder.text(REPORT).strip()) and answer.endswith(report):
                return folder.result()
    return None


def _read_local_text(result: Result) -> bool:
    """Cited or not: the model that wrote the answer may have seen it."""
    return any(source.remembered or not is_url(source.location) for source in result.sources)

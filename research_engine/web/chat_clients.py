"""What chat programs such as Open WebUI send besides a plain question."""

import json
import re
import textwrap
from collections.abc import Sequence

from research_engine.chat.history import RECENT_CHARS, history_of
from research_engine.core.addresses import is_url
from research_engine.engine import Engine
from research_engine.flow.plan import read_message
from research_engine.inference.chat import Call, Reply
from research_engine.readers.text import one_line
from research_engine.retrieval.words import terms

_SOURCES = re.compile(r"^\d+\. .*$", re.M)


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
    body, _, sources = answer.rpartition("\n## Sources\n")
    listed = _SOURCES.findall(sources.partition("\n## ")[0])
    # What may have come from a local file must not get into a web query unseen.
    shareable = not web or (body and listed and all(is_url(line.split()[-1].strip("<>")) for line in listed))
    prose = (line for line in (body or answer).split("\n") if line.strip() and not line.startswith("#"))
    opening = re.sub(r" ?\[\d+\]", "", next(prose, "")[: 10 * RECENT_CHARS]) if shareable else ""
    before = history_of(list(map(one_line, asked)), one_line(opening))

    async def ask(call: Call) -> Reply:
        return await (await engine.models(lambda _: None)).writer.complete(call)

    task = await read_message(message, None, ask, before)
    if (terms(task.question) - terms(message)).isdisjoint(terms(before)):
        return message
    return f"{task.question} {message}" if task.kind in ("rewrite", "rewrite-report") else task.question

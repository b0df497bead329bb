"""Agent mode: the model searches and reads by tool calls. It then answers from what it was shown."""

import dataclasses

from research_engine.core.errors import ContextOverflowError, SchemaRefusedError
from research_engine.flow.agent.calls import Mistake, Turn
from research_engine.flow.agent.dialects import Dialect, NativeTools, SchemaChoices
from research_engine.flow.agent.tools import Toolbox
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.prompt_cache import Message

MOST_IN_VAIN = 3  # turns in a row that are malformed, or bring nothing new


async def explore(task: Task, services: Services) -> Evidence | None:
    """All that the model read, under the numbers that it saw. None, if that is nothing."""
    writer, toolbox, endpoint = services.writer, Toolbox(task, services), services.writer.model.endpoint
    dialect: Dialect = NativeTools(toolbox) if endpoint.native_tools else SchemaChoices(toolbox)
    turns, notebook, room, in_vain = list[Turn](), toolbox.notebook, endpoint.context * 2 // 3, 0
    named = "".join(f"\nYou may read: {url}" for url in toolbox.urls)
    for _ in range(0 if task.is_on_whole_documents else services.settings.max_iterations):
        opening = PROMPTS.messages(
            "agent", today=writer.today, tools=dialect.manual(), question=task.message, named=named
        )
        turns, before = _fitting(opening, turns, room), notebook.shown
        call = dialect.call(_conversation(opening, dialect, turns, room))
        call = dataclasses.replace(call, think=services.settings.agent_thinking)
        try:
            if not (requests := dialect.requests(await writer.ask("agent", call))):
                break
            for name, arguments in requests:
                turns.append(await toolbox.use(name, arguments))
        except Mistake as mistake:  # told in plain words: a model shown its bad call tends to copy it
            services.events.emit("agent", "warning", f"A malformed call: {mistake}")
            turns.append(Turn(None, {}, f"That did not work: {mistake}"))
        except ContextOverflowError:
            room //= 2
        except SchemaRefusedError:
            if isinstance(dialect, SchemaChoices):
                break
            dialect = SchemaChoices(toolbox)
            continue
        in_vain = 0 if notebook.shown != before else in_vain + 1
        if in_vain == MOST_IN_VAIN or estimate_tokens(notebook.evidence.text()) > endpoint.context // 2:
            break  # the writer could not be shown more
    return notebook.evidence if notebook.shown else None


def _fitting(opening: list[Message], turns: list[Turn], room: int) -> list[Turn]:
    """The latest turns. Old ones go many at a time: each cut empties the server's cache."""
    if estimate_tokens(str([opening, turns])) > room:
        while len(turns) > 1 and estimate_tokens(str([opening, turns])) > room // 2:
            turns = turns[1:]
    return turns


def _conversation(opening: list[Message], dialect: Dialect, turns: list[Turn], room: int) -> list[Message]:
    recent: list[Message] = []
    for number, turn in enumerate(turns):
        recent += dialect.messages(Turn(turn.tool, turn.arguments, turn.outcome[: 3 * room]), number)
    messages: list[Message] = []
    for message in [*opening, *recent]:  # many templates insist that roles alternate
        if messages and messages[-1]["role"] == message["role"] == "user":
            messages[-1] = messages[-1] | {"content": f"{messages[-1]['content']}\n\n{message['content']}"}
        else:
            messages.append(message)
    return messages

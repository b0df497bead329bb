"""Agent mode: the model searches and reads by tool calls. It then answers from what it was shown."""

from research_engine.core.errors import ContextOverflowError, SchemaRefusedError
from research_engine.flow.agent.dialects import Dialect, NativeTools, SchemaChoices
from research_engine.flow.agent.tools import Mistake, Toolbox, Turn
from research_engine.flow.plan import Task
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.openings import Message

MOST_MISTAKES = 3  # in a row


async def explore(task: Task, services: Services) -> Selection | None:
    """None, if the model read nothing."""
    writer, toolbox, endpoint = services.writer, Toolbox(task, services), services.writer.model.endpoint
    dialect: Dialect = NativeTools(toolbox) if endpoint.native_tools else SchemaChoices(toolbox)
    turns: list[Turn] = []
    room, mistakes = endpoint.context * 2 // 3, 0
    named = "".join(f"\nYou may read: {location}" for location in toolbox.named)
    for _ in range(0 if task.is_on_whole_documents else services.settings.max_iterations):
        opening = PROMPTS.messages(
            "agent", today=writer.today, tools=dialect.manual(), question=task.message, named=named
        )
        turns = _fitting(opening, turns, room)
        try:
            reply = await writer.ask("agent", dialect.call(_conversation(opening, dialect, turns, room)))
            if not (requests := dialect.requests(reply)):
                break
            for name, arguments in requests:
                turns.append(await toolbox.use(name, arguments))
            mistakes = 0
        except Mistake as mistake:  # told in plain words: a model shown its bad call tends to copy it
            services.events.emit("agent", "warning", f"A malformed call: {mistake}")
            turns.append(Turn(None, {}, f"That did not work: {mistake}"))
            if (mistakes := mistakes + 1) == MOST_MISTAKES:
                break
        except ContextOverflowError:
            room //= 2
        except SchemaRefusedError:
            if isinstance(dialect, SchemaChoices):
                break
            dialect = SchemaChoices(toolbox)
    return await toolbox.selection()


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

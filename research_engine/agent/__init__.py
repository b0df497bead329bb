"""Agent mode: the model searches and reads by tool calls. It only gathers; the usual stages write."""

from research_engine import prompts
from research_engine.agent.dialects import Dialect, NativeTools, SchemaChoices
from research_engine.agent.tools import Mistake, Toolbox, Turn
from research_engine.errors import ContextOverflowError, SchemaRefusedError
from research_engine.inference.chat import Message
from research_engine.inference.chat_text import estimate_tokens
from research_engine.stages.run import Run

MOST_MISTAKES = 3  # in a row


async def explore(run: Run) -> None:
    toolbox, endpoint = Toolbox(run), run.models.writer.endpoint
    dialect: Dialect = NativeTools(toolbox) if endpoint.native_tools else SchemaChoices(toolbox)
    turns: list[Turn] = []
    room, mistakes = endpoint.context // 2, 0
    for _ in range(run.settings.max_iterations):
        try:
            reply = await run.ask("agent", dialect.call(_conversation(run, dialect, toolbox, turns, room)))
            if not (requests := dialect.requests(reply)):
                break
            for name, arguments in requests:
                turns.append(await toolbox.use(name, arguments))
            mistakes = 0
        except Mistake as mistake:  # told in plain words: a model shown its bad call tends to copy it
            run.events.emit("agent", "warning", f"A malformed call: {mistake}")
            turns.append(Turn(None, {}, f"That did not work: {mistake}"))
            if (mistakes := mistakes + 1) == MOST_MISTAKES:
                break
        except ContextOverflowError:
            room //= 2
        except SchemaRefusedError:
            if isinstance(dialect, SchemaChoices):
                break
            dialect = SchemaChoices(toolbox)
    await toolbox.read_unopened_leads()


def _conversation(
    run: Run, dialect: Dialect, toolbox: Toolbox, turns: list[Turn], room: int
) -> list[Message]:
    """The task, and as many of the latest turns as fit."""
    named = "".join(f"\nYou may read: {location}" for location in toolbox.named)
    opening = prompts.messages(
        "agent", today=run.today, tools=dialect.manual(), question=run.request.question, named=named
    )
    recent: list[Message] = []
    for number, turn in reversed(list(enumerate(turns))):
        if recent and estimate_tokens(str([opening, turn, recent])) > room:
            break
        shortened = Turn(turn.tool, turn.arguments, turn.outcome[: 3 * room])
        recent = dialect.messages(shortened, number) + recent
    messages: list[Message] = []
    for message in [*opening, *recent]:  # many templates insist that roles alternate
        if messages and messages[-1]["role"] == message["role"] == "user":
            messages[-1] = messages[-1] | {"content": f"{messages[-1]['content']}\n\n{message['content']}"}
        else:
            messages.append(message)
    return messages

"""A JSON reply, validated. Servers accept a schema and may still send prose."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from research_engine.errors import ContextOverflowError, SchemaRefusedError
from research_engine.events import Stage
from research_engine.inference.chat import Call, Message
from research_engine.stages.run import Run

M = TypeVar("M", bound=BaseModel)


async def ask_json(
    run: Run, stage: Stage, messages: list[Message], shape: type[M], max_tokens: int
) -> M | None:
    """Asked twice at most. None means that the stage must use its fallback."""
    schema: dict[str, Any] | None = shape.model_json_schema()
    for attempt in range(2):
        try:
            reply = await run.ask(stage, Call(messages, max_tokens * (attempt + 1), schema))
            return shape.model_validate(first_json(reply.text))
        except SchemaRefusedError:
            schema = None
        except ContextOverflowError:
            break
        except ValidationError:
            messages = [
                *messages[:-1],
                messages[-1] | {"content": f"{messages[-1]['content']}\nOnly the JSON."},
            ]
        if not run.affords(messages):
            break
    run.events.emit(stage, "warning", "The model gave no usable JSON")
    return None


def first_json(text: str) -> Any:
    """The object that starts at the first brace, whatever prose or fence is around it."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None

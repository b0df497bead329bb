"""Two ways to ask for a tool call: the template's own, or a choice constrained by a schema."""

import json
import re
from typing import Any, Protocol

from research_engine.flow.agent.calls import Mistake, Turn
from research_engine.flow.agent.tools import Toolbox
from research_engine.inference.chat import Call, Reply
from research_engine.inference.prompt_cache import Message
from research_engine.inference.reply_text import first_json

CALL_TOKENS = 300
_CALL_AS_TEXT = re.compile(
    r'<tool_call|"(?:arguments|parameters)"\s*:|\b(?:search_web|search_files|read_url|write_file)\b'
)


class Dialect(Protocol):
    def manual(self) -> str:
        """What the system prompt must say of the tools."""

    def call(self, messages: list[Message]) -> Call: ...

    def requests(self, reply: Reply) -> list[tuple[str, object]]:
        """The tools asked for, with their arguments; none when the model is done. Raises `Mistake`."""

    def messages(self, turn: Turn, number: int) -> list[Message]:
        """A past turn, as the model is shown it."""


class NativeTools:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def manual(self) -> str:
        return ' When you have read enough, call no tool, and reply "Done".'

    def call(self, messages: list[Message]) -> Call:
        functions = [
            {"name": name, "description": shape.__doc__, "parameters": shape.model_json_schema()}
            for name, shape in self._toolbox.tools.items()
        ]
        tools = [{"type": "function", "function": function} for function in functions]
        # Left to choose, a model may answer from memory before it has looked.
        return Call(
            messages, CALL_TOKENS, tools=tools, must_call=not any(m["role"] == "tool" for m in messages)
        )

    def requests(self, reply: Reply) -> list[tuple[str, object]]:
        if not reply.tool_calls and _CALL_AS_TEXT.search(reply.text):
            raise Mistake("you wrote a tool call as text. Call the tool itself.")
        if not (reply.tool_calls or reply.finished or self._toolbox.notebook.shown):
            raise Mistake("you wrote on without reading anything. Call a tool.")
        return [(call.name, first_json(call.arguments)) for call in reply.tool_calls]

    def messages(self, turn: Turn, number: int) -> list[Message]:
        if turn.tool is None:
            return [{"role": "user", "content": turn.outcome}]
        call_id = f"call{number:05d}"
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        return [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": turn.outcome},
        ]


class SchemaChoices:
    """For a template without tools, which would drop them silently."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def manual(self) -> str:
        lines = [
            f"{name}({', '.join(shape.model_fields)}): {shape.__doc__}"
            for name, shape in self._toolbox.tools.items()
        ]
        return "\n".join(
            ['\nReply in JSON with a "tool" and its "arguments". Tools:', *lines, "finish(): Stop."]
        )

    def call(self, messages: list[Message]) -> Call:
        """Only what can work is offered: a small model cannot copy a URL, but it can choose one."""
        choices = []
        for name, fields in self._toolbox.sensible_arguments().items():
            choices.append(_record({"tool": {"enum": [name]}, "arguments": _record(fields)}))
        return Call(messages, CALL_TOKENS, schema={"anyOf": choices})

    def requests(self, reply: Reply) -> list[tuple[str, object]]:
        choice = first_json(reply.text)
        if not isinstance(choice, dict) or not isinstance(choice.get("tool"), str):
            raise Mistake('the reply was not a whole JSON object with "tool" and "arguments".')
        return [] if choice["tool"] == "finish" else [(choice["tool"], choice.get("arguments"))]

    def messages(self, turn: Turn, number: int) -> list[Message]:
        asked = {"role": "assistant", "content": json.dumps({"tool": turn.tool, "arguments": turn.arguments})}
        return [*([asked] if turn.tool else []), {"role": "user", "content": turn.outcome}]


def _record(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}

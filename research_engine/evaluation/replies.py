"""Model replies kept by their prompt, so that an experiment costs only the calls that changed."""

import contextlib
import hashlib
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from research_engine.core.settings import Settings
from research_engine.inference.chat import Call, ChatModel, Progress, Reply
from research_engine.inference.endpoint import Endpoint
from research_engine.runs.files import append_line, read_lines

REPLIES_FORMAT = 1
_REPLY = TypeAdapter(Reply)


class CachedModel(ChatModel):
    def __init__(self, endpoint: Endpoint, settings: Settings, file: Path) -> None:
        super().__init__(endpoint, settings)
        self.hits = 0
        self._file, self._model = file, (endpoint.model, settings.llm_temperature, settings.llm_max_tokens)
        self._kept = {
            str(row.get("key")): row.get("reply")
            for row in read_lines(file)
            if row.get("format") == REPLIES_FORMAT
        }

    async def complete(self, call: Call, progress: Progress = lambda _: None) -> Reply:
        key = hashlib.sha256(ascii((self._model, call)).encode()).hexdigest()[:24]
        with contextlib.suppress(KeyError, ValidationError):  # a damaged reply is a miss too
            kept = _REPLY.validate_python(self._kept[key])
            self.hits += 1
            return kept
        # Only a later evaluation takes it, so that a first one is wholly live and can be timed.
        reply = await super().complete(call, progress)
        append_line(self._file, {"format": REPLIES_FORMAT, "key": key, "reply": _REPLY.dump_python(reply)})
        return reply

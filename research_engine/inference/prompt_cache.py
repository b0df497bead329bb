"""Keep on disk what our server has read of each prompt's fixed prefix, so that it is read once for a model.

That takes a large model minutes on a CPU, and the server's own cache loses it on a restart and to any long
conversation. No file holds a word of a user's or a source's.
"""

import contextlib
import hashlib
import json
import secrets
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import httpx

from research_engine.core.connections import tls_context
from research_engine.core.threads import in_thread
from research_engine.inference.chat_text import defuse

Message = dict[str, Any]

FOLDER = "prompts"  # in a server's folder
LEAST_CHARS = 400  # a shorter prefix is read in a moment
MOST_BYTES = 1_000_000_000  # for all models together. An 8B model keeps about 400 MB
_CUT = "\ue0fe"


class Prompt(list[Message]):
    """Messages that know their `prefix`: the same ones, up to the first word that varies."""

    def __init__(self, messages: Iterable[Message], prefix: Iterable[Message]) -> None:
        super().__init__(messages)
        self.prefix = list(prefix)


class PromptCache:
    def __init__(self, folder: Path, url: str, headers: dict[str, str], timeout: float) -> None:
        self._folder, self._url, self._headers, self._timeout = folder, url, headers, timeout
        self._last: list[Message] = []  # how the conversation in the slot began

    async def recall(self, messages: list[Message], progress: Callable[[str], None]) -> int:
        """Put their prefix in the server's slot. Returns the tokens that it had to read for that.

        Each new conversation gets it afresh, since a recurrent model cannot step back to it from the last.
        """
        fixed = messages.prefix if isinstance(messages, Prompt) else []
        prefix = [message | {"content": defuse(message["content"])} for message in fixed]  # as it is sent
        goes_on = bool(self._last) and messages[: len(self._last)] == self._last
        if goes_on or sum(len(message["content"]) for message in prefix) < LEAST_CHARS:
            return 0
        self._last = list(messages)
        name = hashlib.sha256(json.dumps(prefix).encode()).hexdigest()[:16]
        async with httpx.AsyncClient(
            base_url=self._url.removesuffix("/v1"),
            headers=self._headers,
            trust_env=False,
            timeout=self._timeout,
            verify=tls_context(),
        ) as http:
            with contextlib.suppress(httpx.HTTPError, OSError, ValueError, KeyError):  # only a cache
                if kept := await in_thread(self._whole_file, name):
                    restored = await http.post("/slots/0?action=restore", json={"filename": kept.name})
                    if restored.is_success:
                        kept.touch()
                        return 0
                    kept.unlink()
                progress("Reading instructions that it will keep for later runs")
                return await self._read_and_keep(http, prefix, name)
        return 0

    def _whole_file(self, name: str) -> Path | None:
        """A damaged one would crash the server, so each has its checksum in its name."""
        for file in self._folder.glob(f"{name}-*"):
            if file.name == f"{name}-{_checksum(file)}":
                return file
            file.unlink(missing_ok=True)
        return None

    async def _read_and_keep(self, http: httpx.AsyncClient, prefix: list[Message], name: str) -> int:
        async def post(path: str, **body: object) -> Any:
            return (await http.post(path, json=body)).raise_for_status().json()

        marked = [*prefix[:-1], prefix[-1] | {"content": prefix[-1]["content"] + _CUT}]
        whole = await post(
            "/apply-template", messages=marked, chat_template_kwargs={"enable_thinking": False}
        )
        text = whole["prompt"].partition(_CUT)[0]
        # The last token may merge with the word that follows, and a recurrent model cannot step back.
        tokens = (await post("/tokenize", content=text, add_special=True))["tokens"][:-1]
        read = await post("/completion", prompt=tokens, n_predict=1)
        draft = self._folder / f"{name}.{secrets.token_hex(4)}"
        try:
            saved = await post("/slots/0?action=save", filename=draft.name)
            if saved["n_saved"] == len(tokens):  # else another command's prompt took the slot meanwhile
                draft.replace(self._folder / f"{name}-{await in_thread(_checksum, draft)}")
        finally:
            draft.unlink(missing_ok=True)
        self._drop_oldest()
        return int(read["timings"]["prompt_n"])

    def _drop_oldest(self) -> None:
        kept = 0
        files = [(file.stat(), file) for file in self._folder.parent.parent.glob("*/*/*")]
        for status, file in sorted(files, key=lambda entry: -entry[0].st_mtime):
            kept += status.st_size
            if kept > MOST_BYTES:
                file.unlink(missing_ok=True)


def _checksum(path: Path) -> str:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return f"{value:08x}"

"""The chat client, for any OpenAI-compatible server. It always streams, so a stop frees the server."""

import asyncio
import dataclasses
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai
import openai.resources.chat  # now, or the first call would import it and stall a server's other requests

from research_engine.core.connections import tls_context
from research_engine.core.errors import ContextOverflowError, OutageError, SchemaRefusedError, ServiceError
from research_engine.core.records import Usage
from research_engine.core.settings import Settings
from research_engine.inference.chat_text import as_meant, cut_loop, defuse, estimate_tokens
from research_engine.inference.context import LOAD_SECONDS
from research_engine.inference.endpoint import KEY_CURE, START_CURE, Endpoint
from research_engine.inference.prompt_cache import Message, PromptCache

Progress = Callable[[str], None]

CONTEXT_CURE = (
    "Raise its context (LLM_CONTEXT for the built-in server, -c for llama-server, "
    "OLLAMA_CONTEXT_LENGTH for Ollama), or lower RESEARCH_EVIDENCE_TOKENS."
)
THINKING_TOKENS = 4096  # room for thinking that was asked for, or cannot be switched off
# llama.cpp's defaults, with which we measured. Other servers and model files bring their own, and a penalty
# on repetition keeps a model from copying a source's names and figures.
SAMPLING = {
    "presence_penalty": 0,
    "frequency_penalty": 0,
    "repeat_penalty": 1,
    "repetition_penalty": 1,  # the same, to vLLM
    "top_k": 40,
    "top_p": 0.95,
    "min_p": 0.05,
}
_EXTENSIONS = (*SAMPLING, "chat_template_kwargs", "reasoning_effort", "return_progress")
_OVERFLOW = re.compile(r"exceed_context|context (size|length|window)|maximum context|too long", re.I)


@dataclass(frozen=True)
class Call:
    messages: list[Message]
    max_tokens: int
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    must_call: bool = False
    stop: tuple[str, ...] = ()
    think: bool = field(default=False, repr=False)  # if the model can
    # It is given the reply so far, as that grows. The journal's keys go by `repr`.
    on_text: Progress = field(default=lambda _: None, repr=False)


@dataclass
class ToolCall:
    name: str = ""
    arguments: str = ""


@dataclass
class Reply:
    text: str = ""
    finished: bool = False  # the model chose to stop, so its last sentence is whole
    tool_calls: list[ToolCall] = field(default_factory=list)
    requests: int = 1
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    prompt_speed: float | None = None  # tokens a second
    cached_tokens: int = 0  # of the prompt, which the server did not read again

    def count_in(self, usage: Usage) -> None:
        usage.model_calls += self.requests
        usage.prompt_tokens += self.prompt_tokens
        usage.cached_tokens += self.cached_tokens
        usage.completion_tokens += self.completion_tokens
        usage.model_seconds = round(usage.model_seconds + self.seconds, 2)


class ChatModel:
    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        self.endpoint = endpoint
        self._settings = settings
        self._slots = asyncio.Semaphore(endpoint.slots)
        self._refused: set[str] = set()  # of our extensions, those that this server does not take
        self._cache = endpoint.prompt_cache and PromptCache(
            endpoint.prompt_cache, endpoint.url, endpoint.headers, settings.llm_idle_timeout
        )
        # Left to itself the client would call the cloud, use proxies, retry, and send OPENAI_* values.
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="none",
            organization="",
            project="",
            max_retries=0,
            timeout=httpx2.Timeout(settings.llm_idle_timeout, connect=settings.http_timeout),
            default_headers=endpoint.headers,
            # llama.cpp closes a connection after a stream without saying so, which fails the next call on it.
            http_client=httpx2.AsyncClient(
                trust_env=False, verify=tls_context(), limits=httpx2.Limits(max_keepalive_connections=0)
            ),
        )

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, call: Call, progress: Progress = lambda _: None) -> Reply:
        """A reply that is not empty and holds no reasoning."""
        async with self._slots:
            started = time.monotonic()
            read_ahead = await self._cache.recall(call.messages, progress) if self._cache else 0
            waited = time.monotonic() - started
            first = await self._when_loaded(call, progress, insist=False)
            first.seconds += waited
            first.cached_tokens = max(0, first.cached_tokens - read_ahead)
            if first.text or first.tool_calls or (call.tools and first.finished):
                return first
            progress("The reply was empty; asking again with thinking off")
            roomy = dataclasses.replace(call, max_tokens=call.max_tokens + THINKING_TOKENS)
            second = await self._when_loaded(roomy if not first.finished else call, progress, insist=True)
        if not (second.text or second.tool_calls):
            raise ServiceError(
                f"The model {self.endpoint.model} gave an empty reply twice. If it is a thinking model, "
                "switch thinking off on its server or raise LLM_MAX_TOKENS."
            )
        second.requests += first.requests
        second.prompt_tokens += first.prompt_tokens
        second.cached_tokens += first.cached_tokens
        second.completion_tokens += first.completion_tokens
        second.seconds += first.seconds
        return second

    async def _when_loaded(self, call: Call, progress: Progress, *, insist: bool) -> Reply:
        deadline = time.monotonic() + LOAD_SECONDS
        while True:
            try:
                return await self._stream(call, progress, insist=insist)
            except (openai.APIError, httpx2.HTTPError, ValueError) as error:
                status = getattr(error, "status_code", None)
                if status in (429, 503) and time.monotonic() < deadline:
                    progress("Waiting for the model server, which is loading or busy")
                    await asyncio.sleep(1)
                elif status in (400, 422) and (named := _extensions_in(error) - self._refused):
                    self._refused |= named
                else:
                    raise self._explain(error, call) from None

    def _request(self, call: Call, *, insist: bool) -> dict[str, Any]:
        messages = [m | {"content": defuse(m.get("content") or "")} for m in call.messages]
        room = self.endpoint.context - sum(estimate_tokens(m["content"]) for m in messages)
        thinks = call.think and not insist
        wanted = call.max_tokens + THINKING_TOKENS * thinks
        request: dict[str, Any] = {
            "model": self.endpoint.model,
            "messages": messages,
            "temperature": self._settings.llm_temperature,
            "max_tokens": min(wanted, self._settings.llm_max_tokens, max(room * 3 // 4, 64)),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if call.stop:
            request["stop"] = list(call.stop)
        if call.schema:  # only this nested shape is enforced everywhere
            request["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": call.schema},
            }
        if call.tools:
            request["tools"] = call.tools
            request["tool_choice"] = "required" if call.must_call else "auto"
        extensions: dict[str, object] = {**SAMPLING, "chat_template_kwargs": {"enable_thinking": thinks}}
        if self.endpoint.llama_cpp:
            extensions["return_progress"] = True
        if insist or not (thinks or self.endpoint.llama_cpp):  # Ollama knows no other way to stop it
            extensions["reasoning_effort"] = "none"
        request["extra_body"] = {
            name: value for name, value in extensions.items() if name not in self._refused
        }
        return request

    async def _stream(self, call: Call, progress: Progress, *, insist: bool) -> Reply:
        request = self._request(call, insist=insist)
        sent = sum(estimate_tokens(message["content"]) for message in request["messages"])
        reply, started, first_token, pieces = Reply(), time.monotonic(), None, 0
        thought = ""
        timed = False  # by the server itself
        async with await self._client.chat.completions.create(**request) as stream:
            async for chunk in stream:
                body: dict[str, Any] = chunk.to_dict(warnings=False)
                timed = timed or "timings" in body
                if reading := body.get("prompt_progress"):
                    progress(f"Reading the prompt: {reading['processed']} of {reading['total']} tokens")
                choice = (body.get("choices") or [{}])[0]
                delta = choice.get("delta") or {}
                thinking = delta.get("reasoning_content") or delta.get("reasoning") or ""
                thought += thinking
                _note_costs(reply, body)
                if reason := choice.get("finish_reason"):
                    reply.finished = reason != "length"
                if _add_writing(reply, delta) or thinking:
                    first_token = first_token or time.monotonic()
                    pieces += 1
                    progress(f"Writing: {pieces} tokens")
                    call.on_text(reply.text)
                    if (once := cut_loop(reply.text)) is not None:
                        reply.text = once
                        break
        if not self.endpoint.llama_cpp and 0 < reply.prompt_tokens < 0.4 * sent:
            raise ContextOverflowError(
                f"The model server read only {reply.prompt_tokens} of about {sent} prompt tokens. "
                f"{CONTEXT_CURE}"
            )
        reply.text = as_meant(reply.text)
        if call.schema and not reply.text and thought.lstrip().startswith("{"):  # where LM Studio puts it
            reply.text = thought
        reply.seconds = time.monotonic() - started
        reply.prompt_tokens = reply.prompt_tokens or sent
        reply.completion_tokens = reply.completion_tokens or pieces
        if first_token and not timed:
            reply.prompt_speed = reply.prompt_tokens / max(first_token - started, 1e-3)
        return reply

    def _explain(self, error: Exception, call: Call) -> ServiceError:
        url, status = self.endpoint.url, getattr(error, "status_code", None)
        body = getattr(error, "body", None)
        detail = " ".join(str(body.get("message", body) if isinstance(body, dict) else body or error).split())
        for header in self.endpoint.headers.values():  # some servers echo the key that they refuse
            detail = detail.replace(header.split()[-1], "…")
        detail = detail[:200].rstrip(".")
        if status in (401, 403):
            return ServiceError(f"The model server at {url} refused us ({status}). {KEY_CURE}")
        if _OVERFLOW.search(f"{body} {detail}"):
            return ContextOverflowError(
                f"The prompt does not fit the model server ({detail}). {CONTEXT_CURE}"
            )
        if (
            status in (400, 404)
            and self.endpoint.model not in self.endpoint.offered
            and "model" in detail.lower()
        ):
            return ServiceError(
                f"The server at {url} has no model {self.endpoint.model!r}. Set LLM_MODEL to one that it "
                f"offers: {', '.join(self.endpoint.offered) or 'none is listed'}."
            )
        if isinstance(error, openai.APITimeoutError | httpx2.TimeoutException):
            return OutageError(
                f"The model server at {url} sent nothing for {self._settings.llm_idle_timeout:g} s. "
                "Check that it is not stuck, or raise LLM_IDLE_TIMEOUT."
            )
        if isinstance(error, openai.APIConnectionError | httpx2.HTTPError):
            cure = "It may have run out of memory: try a smaller MODEL." if self.endpoint.ours else START_CURE
            return OutageError(f"Lost the connection to the model server at {url}. {cure}")
        kind = OutageError if status in (429, 502, 503, 504) else ServiceError
        if (call.schema or call.tools) and status in (None, 400, 422, 500):
            kind = SchemaRefusedError
        return kind(f"The model server at {url} failed: {detail}. Run `research doctor`.")


def _extensions_in(error: Exception) -> set[str]:
    said = f"{error} {getattr(error, 'body', '')}"
    return {name for name in _EXTENSIONS if name in said}


def _note_costs(reply: Reply, chunk: dict[str, Any]) -> None:
    if usage := chunk.get("usage"):
        reply.prompt_tokens = usage.get("prompt_tokens") or 0
        reply.completion_tokens = usage.get("completion_tokens") or 0
    if (timings := chunk.get("timings")) and timings.get("prompt_n", 0) >= 64:  # fewer say little
        reply.prompt_speed = timings.get("prompt_per_second")
    if timings and "prompt_n" in timings:
        reply.cached_tokens = timings.get("cache_n") or 0


def _add_writing(reply: Reply, delta: dict[str, Any]) -> bool:
    """True if there was any."""
    reply.text += delta.get("content") or ""
    for part in delta.get("tool_calls") or []:
        if (part.get("index") or 0) >= len(reply.tool_calls):
            reply.tool_calls.append(ToolCall())
        function = part.get("function") or {}
        reply.tool_calls[-1].name += function.get("name") or ""
        reply.tool_calls[-1].arguments += function.get("arguments") or ""
    return bool(delta.get("content") or delta.get("tool_calls"))

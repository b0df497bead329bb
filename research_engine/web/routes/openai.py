"""The agent as a chat model, for any OpenAI client."""

import asyncio
import dataclasses
import time
from collections.abc import AsyncIterator
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, Field

from research_engine.core.errors import NotFoundError, ResearchError, UsageError
from research_engine.core.events import Event
from research_engine.core.records import Depth, Request, Result
from research_engine.engine.request import checked_question
from research_engine.rendering.markdown import escape
from research_engine.web.backend import Backend, TheBackend
from research_engine.web.chat_clients import chore_reply, standing_alone
from research_engine.web.faults import openai_error, status_of
from research_engine.web.offer import Question
from research_engine.web.streams import STREAM, message, relayed, stream

router = APIRouter(prefix="/v1", tags=["openai"])
MODELS: dict[str, Depth] = {"research-quick": "quick", "research": "standard", "research-deep": "deep"}


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "research-engine"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class Part(BaseModel):
    type: str = "text"
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        return (
            " ".join(p.text for p in self.content) if isinstance(self.content, list) else self.content or ""
        )

    @property
    def has_attachments(self) -> bool:
        return isinstance(self.content, list) and any(p.type != "text" and not p.text for p in self.content)


class StreamOptions(BaseModel):
    include_usage: bool = False


class Chat(BaseModel):
    """Other fields, such as `temperature`, are ignored."""

    model: str = Field(max_length=200)
    messages: list[Message]
    stream: bool | None = False
    stream_options: StreamOptions | None = None


class Choice(BaseModel):
    index: int = 0
    message: Message
    finish_reason: Literal["stop"] = "stop"


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: dict[str, int]


@router.get("/models")
async def models() -> Models:
    return Models(data=[Model(id=name) for name in MODELS])


@router.post("/chat/completions", response_model=Completion, responses=STREAM)
async def complete(chat: Chat, backend: TheBackend) -> Completion | Response:
    """Research the last user message. A stream sends the steps as `reasoning_content`, then the report."""
    if chat.model not in MODELS:
        raise NotFoundError(f"There is no model {chat.model!r}. Use one of {', '.join(MODELS)}.")
    if not (users := [m for m in chat.messages if m.role == "user"]):
        raise UsageError("There is no user message to research.")
    if users[-1].has_attachments:  # or a question on the file would be answered from the web
        raise UsageError("Only text is read here. Ask about a file in the web UI, or with --file.")
    asked = [m.text for m in users]
    created, news = int(time.time()), asyncio.Queue[bytes]()

    def chunk(run_id: str, choices: list[dict[str, object]], **more: object) -> bytes:
        head = {"id": run_id, "object": "chat.completion.chunk", "created": created, "model": chat.model}
        return message(head | {"choices": [{"index": 0, "finish_reason": None} | c for c in choices]} | more)

    def step(event: Event) -> None:
        if chat.stream and event.kind not in ("progress", "finished"):
            news.put_nowait(
                chunk(event.run, [{"delta": {"reasoning_content": f"{escape(event.data['message'])}\n\n"}}])
            )

    if (chore := chore_reply(asked[-1])) is not None:
        usage = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 0)
        choice = Choice(message=Message(role="assistant", content=chore))
        said = chunk("chore", [{"delta": {"role": "assistant", "content": chore}, "finish_reason": "stop"}])
        whole = Completion(id="chore", created=created, model=chat.model, choices=[choice], usage=usage)
        return Response(said + b"data: [DONE]\n\n", media_type="text/event-stream") if chat.stream else whole
    run_id, task = await backend.start(await _request(chat, asked, backend), step)
    if not chat.stream:
        result = await backend.outcome(run_id, task)
        choice = Choice(message=Message(role="assistant", content=result.report))
        return Completion(
            id=run_id, created=created, model=chat.model, choices=[choice], usage=_usage(result)
        )

    async def chunks() -> AsyncIterator[bytes]:
        yield chunk(run_id, [{"delta": {"role": "assistant", "content": ""}}])
        async for item in relayed(news, task):
            yield item
        try:
            result = await backend.outcome(run_id, task)
        except ResearchError as error:
            yield message(openai_error(status_of(error), str(error)))
            return
        for line in result.report.splitlines(keepends=True):
            yield chunk(run_id, [{"delta": {"content": line}}])
        yield chunk(run_id, [{"delta": {}, "finish_reason": "stop"}])
        if chat.stream_options and chat.stream_options.include_usage:
            yield chunk(run_id, [], usage=_usage(result))
        yield b"data: [DONE]\n\n"

    return stream(chunks())


async def _request(chat: Chat, asked: list[str], backend: Backend) -> Request:
    request = await backend.request(Question(question=checked_question(asked[-1]), depth=MODELS[chat.model]))
    if not asked[1:]:
        return request
    answer = next((m.text for m in reversed(chat.messages) if m.role == "assistant"), "")
    question = await backend.in_turn(
        lambda: standing_alone(request.question, asked[:-1], answer, backend.engine, web=bool(request.web))
    )
    return dataclasses.replace(request, question=checked_question(question))


def _usage(result: Result) -> dict[str, int]:
    read, written = result.usage.prompt_tokens, result.usage.completion_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

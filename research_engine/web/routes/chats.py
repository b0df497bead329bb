"""Conversations."""

import asyncio
import dataclasses
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from research_engine.chat.conversation import Conversation, Listed, Turn, conversations
from research_engine.errors import ConflictError
from research_engine.request import MAX_QUESTION_CHARS
from research_engine.threads import in_thread
from research_engine.web.desk import Pending, TheDesk
from research_engine.web.offer import Sources

router = APIRouter(prefix="/api/chats", tags=["chat"])


class Beginning(Sources):
    """The web is searched only if it is asked for."""

    run: str | None = Field(default=None, description="The id of a run to follow up.")


class Said(BaseModel):
    message: str = Field(max_length=MAX_QUESTION_CHARS)


@dataclasses.dataclass(frozen=True)
class ChatState:
    id: str
    turns: list[Turn]
    pending: Pending | None = None  # the message that is being answered


@router.post("", status_code=201)
def begin(body: Beginning, desk: TheDesk) -> ChatState:
    report = desk.ended(body.run) if body.run else None
    served = False if report and body.served is None else body.served
    sources = desk.offer.sources(body.model_copy(update={"served": served}))
    sources = dataclasses.replace(sources, web=bool(sources.web))
    return ChatState(Conversation.begin(desk.settings.home, sources, report).id, [])


@router.get("")
def list_chats(
    desk: TheDesk, run: Annotated[str | None, Query(description="Only those on this run.")] = None
) -> list[Listed]:
    name = desk.folder(run).path.name if run else None
    return [listed for listed in conversations(desk.settings.home) if name in (None, listed.report)]


@router.get("/{chat_id}")
async def get_chat(chat_id: str, desk: TheDesk, after: Annotated[int, Query(ge=0)] = 0) -> ChatState:
    """The turns past the first `after`."""
    pending = desk.pending.get(chat_id)  # asked first, so that a turn that ends now is not missed
    turns = await in_thread(Conversation.reopen(desk.settings.home, chat_id).turns)
    return ChatState(chat_id, turns[after:], pending)


@router.post("/{chat_id}/messages")
async def send(chat_id: str, body: Said, desk: TheDesk) -> Turn:
    """The turn is finished and stored even if the connection is lost."""
    await asyncio.wait(
        [task := desk.converse(Conversation.reopen(desk.settings.home, chat_id), body.message)]
    )
    if task.cancelled():
        raise ConflictError("The answer was stopped.")
    return task.result()


@router.post("/{chat_id}/cancel", status_code=204)
async def cancel(chat_id: str, desk: TheDesk) -> None:
    await desk.stop(Conversation.reopen(desk.settings.home, chat_id).id)


@router.delete("/{chat_id}", status_code=204)
def delete(chat_id: str, desk: TheDesk) -> None:
    conversation = Conversation.reopen(desk.settings.home, chat_id)
    conversation.delete()
    desk.offer.discard_unused(conversation.request.files)

"""Conversations."""

import asyncio
import contextlib
import dataclasses
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from research_engine.chat.conversation import Conversation, Listed, Turn, conversations, follow_ups
from research_engine.core.errors import ConflictError, ResearchError
from research_engine.core.threads import in_thread
from research_engine.engine.request import MAX_QUESTION_CHARS
from research_engine.web.desk import Desk, Pending, TheDesk, Unanswered
from research_engine.web.offer import Sources, UploadIds, source_names

router = APIRouter(prefix="/api/chats", tags=["chat"])
_BEGINNING = threading.Lock()  # two tabs may begin at once


class Beginning(Sources):
    """The web is searched only if it is asked for."""

    run: str | None = Field(default=None, description="The id of a run to follow up.")
    rejoin: bool = Field(default=False, description="Go on with that run's conversation, if it has one.")


class Said(BaseModel):
    message: str = Field(max_length=MAX_QUESTION_CHARS)
    uploads: UploadIds = Field(default=[], description="Files that join the conversation's sources.")
    wait: bool = Field(default=True, description="If false, the reply is 202 and the conversation's state.")


@dataclasses.dataclass(frozen=True)
class ChatState:
    id: str
    turns: list[Turn]
    pending: Pending | None = None  # the message that is being answered
    unanswered: Unanswered | None = None  # the last message, if it failed or was stopped
    sources: list[str] = dataclasses.field(default_factory=list)


def _state(conversation: Conversation, desk: Desk, after: int = 0) -> ChatState:
    name = conversation.id
    pending = desk.pending.get(name)  # asked first, so that a turn that ends now is not missed
    turns = conversation.turns()[after:]
    return ChatState(name, turns, pending, desk.unanswered.get(name), source_names(conversation.request))


@router.post("", status_code=201)
def begin(body: Beginning, desk: TheDesk) -> ChatState:
    report = desk.ended(body.run) if body.run else None
    served = False if report and body.served is None else body.served
    sources = desk.offer.sources(body.model_copy(update={"served": served}))
    sources = dataclasses.replace(sources, web=bool(sources.web))
    with _BEGINNING:
        earlier = follow_ups(desk.settings.home, report) if report and body.rejoin else []
        return _state(
            earlier[-1] if earlier else Conversation.begin(desk.settings.home, sources, report), desk
        )


@router.get("")
def list_chats(
    desk: TheDesk, run: Annotated[str | None, Query(description="Only those on this run.")] = None
) -> list[Listed]:
    name = desk.folder(run).path.name if run else None
    stored = conversations(desk.settings.home)
    return [listed for listed in (*_just_begun(desk, stored), *stored) if name in (None, listed.report)]


def _just_begun(desk: Desk, stored: list[Listed]) -> Iterator[Listed]:
    """Those whose first message is being answered, or was not."""
    messages = {name: last.message for name, last in (desk.unanswered | desk.pending).items()}
    for name in messages.keys() - {listed.id for listed in stored}:
        with contextlib.suppress(ResearchError):  # it has been deleted
            chat = Conversation.reopen(desk.settings.home, name)
            yield Listed(
                name, chat.opening.started, messages[name], 0, chat.report.path.name if chat.report else None
            )


@router.get("/{chat_id}")
def get_chat(chat_id: str, desk: TheDesk, after: Annotated[int, Query(ge=0)] = 0) -> ChatState:
    """The turns past the first `after`."""
    return _state(Conversation.reopen(desk.settings.home, chat_id), desk, after)


@router.post("/{chat_id}/messages")
async def send(chat_id: str, body: Said, desk: TheDesk, response: Response) -> Turn | ChatState:
    """The turn is finished and stored even if the connection is lost."""
    conversation, files = await in_thread(_checked, chat_id, body, desk)
    task = desk.converse(conversation, body.message, files)
    if not body.wait:
        response.status_code = 202
        return ChatState(chat_id, [], desk.pending[conversation.id], None, source_names(conversation.request))
    await asyncio.wait([task])
    if task.cancelled():
        raise ConflictError("The answer was stopped.")
    return task.result()


def _checked(chat_id: str, body: Said, desk: Desk) -> tuple[Conversation, list[Path]]:
    conversation = Conversation.reopen(desk.settings.home, chat_id)
    desk.offer.check(conversation.request)
    return conversation, list(map(desk.offer.uploads.path, body.uploads))


@router.post("/{chat_id}/cancel", status_code=204)
async def cancel(chat_id: str, desk: TheDesk) -> None:
    await desk.stop(Conversation.reopen(desk.settings.home, chat_id).id)


@router.delete("/{chat_id}", status_code=204)
def delete(chat_id: str, desk: TheDesk) -> None:
    conversation = Conversation.reopen(desk.settings.home, chat_id)
    if conversation.id in desk.pending:  # it may be queued, and hold no lock yet
        raise ConflictError("A message is still being answered. Wait for it or stop it.")
    conversation.delete()
    desk.offer.uploads.discard_unused(conversation.request.files, desk.settings.home)

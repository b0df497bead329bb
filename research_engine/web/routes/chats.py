"""Conversations."""

import asyncio
import dataclasses
import hashlib
import threading
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from research_engine.chat.conversation import (
    Conversation,
    Listed,
    Turn,
    conversations,
    delete_unreadable,
    follow_ups,
)
from research_engine.core.errors import ConflictError, NotFoundError, UnreadableError
from research_engine.core.threads import in_thread
from research_engine.engine.request import MAX_QUESTION_CHARS
from research_engine.runs.history import entry_of
from research_engine.web.backend import Backend, Pending, TheBackend, Unanswered
from research_engine.web.offer import Sources, UploadIds, source_names

router = APIRouter(prefix="/api/chats", tags=["chat"])
_BEGINNING = threading.Lock()  # two tabs may begin at once
_CUT_OFF = "The message was not answered before the server was restarted. Send it again."


class NewChat(Sources):
    """The web is searched only if it is asked for."""

    run: str | None = Field(default=None, description="The id of a run to follow up.")
    rejoin: bool = Field(default=False, description="Go on with that run's conversation, if it has one.")


class NewMessage(BaseModel):
    message: str = Field(max_length=MAX_QUESTION_CHARS)
    uploads: UploadIds = Field(default=[], description="Files that join the conversation's sources.")
    wait: bool = Field(default=True, description="If false, the reply is 202 and the conversation's state.")


@dataclasses.dataclass(frozen=True)
class Named:
    id: str
    name: str


@dataclasses.dataclass(frozen=True)
class ChatState:
    id: str
    turns: list[Turn]
    pending: Pending | None  # the message that is being answered
    unanswered: Unanswered | None  # the last message, if it failed or was stopped
    sources: list[str]
    files: list[Named]  # those of them that can be removed
    report: Named | None  # that it follows up, by its question


def _state(conversation: Conversation, backend: Backend, after: int = 0) -> ChatState:
    name, request = conversation.id, conversation.request
    pending = backend.pending.get(name)  # asked first, so that a turn that ends now is not missed
    turns, unanswered = conversation.turns(), backend.unanswered.get(name)
    if not (pending or unanswered) and (message := conversation.unanswered(len(turns))):
        unanswered = Unanswered(message, _CUT_OFF)
    files = [Named(_id_of(file), file.name) for file in request.files]
    run = entry_of(str(conversation.report.path)) if conversation.report else None
    report = Named(run.id, run.question) if run else None
    return ChatState(name, turns[after:], pending, unanswered, source_names(request), files, report)


def _id_of(file: Path) -> str:
    """Its path is not the caller's to know, and two files may have one name."""
    return hashlib.sha256(bytes(file)).hexdigest()[:16]


@router.post("", status_code=201)
def begin(body: NewChat, backend: TheBackend) -> ChatState:
    report = backend.ended(body.run) if body.run else None
    served = False if report and body.served is None else body.served
    sources = backend.offer.sources(body.model_copy(update={"served": served}))
    sources = dataclasses.replace(sources, web=bool(sources.web))
    with _BEGINNING:
        earlier = follow_ups(backend.settings.home, report) if report and body.rejoin else []
        return _state(
            earlier[-1] if earlier else Conversation.begin(backend.settings.home, sources, report), backend
        )


@router.get("")
def list_chats(
    backend: TheBackend, run: Annotated[str | None, Query(description="Only those on this run.")] = None
) -> list[Listed]:
    name = backend.folder(run).path.name if run else None
    return [listed for listed in conversations(backend.settings.home) if name in (None, listed.report)]


@router.get("/{chat_id}")
def get_chat(chat_id: str, backend: TheBackend, after: Annotated[int, Query(ge=0)] = 0) -> ChatState:
    """The turns past the first `after`."""
    return _state(Conversation.reopen(backend.settings.home, chat_id), backend, after)


@router.post("/{chat_id}/messages")
async def send(chat_id: str, body: NewMessage, backend: TheBackend, response: Response) -> Turn | ChatState:
    """The turn is finished and stored even if the connection is lost."""
    conversation, files = await in_thread(_checked, chat_id, body, backend)
    before = await in_thread(_state, conversation, backend) if not body.wait else None
    task = backend.converse(conversation, body.message, files)
    if before:
        response.status_code = 202
        return dataclasses.replace(
            before, turns=[], pending=backend.pending[conversation.id], unanswered=None
        )
    await asyncio.wait([task])
    if task.cancelled():
        raise ConflictError("The answer was stopped.")
    return task.result()


def _checked(chat_id: str, body: NewMessage, backend: Backend) -> tuple[Conversation, list[Path]]:
    conversation = Conversation.reopen(backend.settings.home, chat_id)
    backend.offer.check(conversation.request)
    return conversation, list(map(backend.offer.uploads.path, body.uploads))


@router.post("/{chat_id}/cancel", status_code=204)
async def cancel(chat_id: str, backend: TheBackend) -> None:
    await backend.stop(Conversation.reopen(backend.settings.home, chat_id).id)


def _idle(chat_id: str, backend: Backend) -> Conversation:
    conversation = Conversation.reopen(backend.settings.home, chat_id)
    if conversation.id in backend.pending:  # it may be queued, and hold no lock yet
        raise ConflictError("A message is still being answered. Wait for it or stop it.")
    return conversation


@router.delete("/{chat_id}/files/{file_id}", status_code=204)
def remove_file(chat_id: str, file_id: str, backend: TheBackend) -> None:
    """Later messages are answered without it."""
    conversation = _idle(chat_id, backend)
    if not (file := next((file for file in conversation.request.files if _id_of(file) == file_id), None)):
        raise NotFoundError("The conversation has no such file. It may have been removed.")
    conversation.remove_file(file)
    backend.offer.uploads.discard_unused([file], backend.settings.home)


@router.delete("/{chat_id}", status_code=204)
def delete(chat_id: str, backend: TheBackend) -> None:
    try:
        conversation = _idle(chat_id, backend)
    except UnreadableError:  # its uploads are swept up later
        delete_unreadable(backend.settings.home, chat_id)
        return
    conversation.delete()
    backend.offer.uploads.discard_unused(conversation.request.files, backend.settings.home)

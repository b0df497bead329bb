"""Start, list, follow, stop, resume and delete runs."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field

from research_engine.chat.conversation import delete_run, follow_ups
from research_engine.core.errors import ConflictError, NotFoundError, UnreadableError
from research_engine.core.records import ReportPlan, Result
from research_engine.core.threads import in_thread
from research_engine.engine.changes import asked_again
from research_engine.retrieval.words import fold
from research_engine.runs.files import read_lines
from research_engine.runs.folder import EVENTS, RESULT, RunFolder
from research_engine.runs.history import history
from research_engine.runs.tails import Tail, Tails
from research_engine.web.backend import Backend, RunState, TheBackend
from research_engine.web.offer import Question
from research_engine.web.streams import STREAM, message, polled, stream, while_connected
from research_engine.web.uploads import Upload

router = APIRouter(prefix="/api", tags=["runs"])


@dataclasses.dataclass(frozen=True)
class Runs:
    runs: list[RunState]
    total: int


@dataclasses.dataclass(frozen=True)
class RunDetail(RunState):
    result: Result | None = None  # once it has ended
    error: str | None = None  # why its latest try failed, which may have left an earlier result
    uploads: list[Upload] = dataclasses.field(default_factory=list)  # that it was asked of


class Again(BaseModel):
    model_config = ConfigDict(extra="forbid")

    versions: dict[str, str] = Field(default={}, description="For an upload's id, that of its new version.")


@router.post("/runs", status_code=202)
async def start(question: Question, backend: TheBackend) -> RunState:
    run_id, _ = await backend.start(await backend.request(question))
    return await backend.state_of(run_id)


@router.post("/plan")
async def plan(question: Question, backend: TheBackend, http: Request) -> ReportPlan:
    """The plan of a report, with nothing searched yet. Send it back as a question's `plan`."""
    request = await backend.request(question)
    return await while_connected(http, backend.in_turn(lambda: backend.engine.plan(request, lambda _: None)))


@router.post("/runs/{run_id}/again", status_code=202)
async def again(run_id: str, backend: TheBackend, body: Again | None = None) -> RunState:
    """Ask its question again. The new result's `changes` says what is new, changed or no longer backed."""
    folder = await in_thread(backend.ended, run_id)
    own, given = await in_thread(_uploads, folder, backend), body.versions if body else {}
    if given.keys() - own.keys():
        raise NotFoundError("The run has no such upload. Its state lists those that it has.")
    versions = {own[old]: backend.offer.uploads.path(new) for old, new in given.items()}
    request = await in_thread(asked_again, folder, backend.settings, versions)
    await in_thread(backend.offer.check, request)
    return await backend.state_of((await backend.start(dataclasses.replace(request, remote=True)))[0])


def _uploads(folder: RunFolder, backend: Backend) -> dict[str, Path]:
    """By their ids."""
    with contextlib.suppress(UnreadableError):  # a damaged run's are swept up later
        files = folder.started().request.files
        return {file.parent.name: file for file in files if backend.offer.uploads.holds(file)}
    return {}


@router.get("/runs")
async def list_runs(
    backend: TheBackend,
    q: Annotated[str, Query(max_length=400, description="Words that the question holds.")] = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Runs:
    """Newest first."""
    entries = await in_thread(history, backend.settings.home)
    words = set(fold(q).split())
    found = [e for e in entries if q.strip() == e.id or all(word in fold(e.question) for word in words)]
    return Runs(list(map(backend.state, found[offset : offset + limit])), len(found))


@router.get("/runs/{run_id}")
async def get_run(run_id: str, backend: TheBackend) -> RunDetail:
    state = await backend.state_of(run_id)
    return (
        RunDetail(**vars(state))
        if state.status in ("queued", "running")
        else await in_thread(_detail, state, backend)
    )


def _detail(state: RunState, backend: Backend) -> RunDetail:
    folder = RunFolder(Path(state.folder))
    try:
        result = folder.result() if folder.has(RESULT) else None
    except UnreadableError as error:
        return RunDetail(**vars(dataclasses.replace(state, status="damaged")), error=str(error))
    if result and result.status not in ("failed", "cancelled"):
        uploads = [Upload(upload, file.name) for upload, file in _uploads(folder, backend).items()]
        return RunDetail(**vars(state), result=result, uploads=uploads)
    events = read_lines(folder.path / EVENTS)
    cause = events[-1].get("data", {}).get("error") if events else None
    return RunDetail(**vars(state), result=result, error=cause or (result.error if result else None))


@router.get("/runs/{run_id}/events", responses=STREAM, response_class=Response)
async def follow(run_id: str, backend: TheBackend, last_event_id: Annotated[int, Header()] = 0) -> Response:
    """Every event after `Last-Event-ID`, then each new one. The stream ends when the run does."""
    tail = Tail(await in_thread(backend.folder, run_id))

    def look() -> list[bytes] | None:
        return None if tail.ended else [message(vars(e), e.seq) for e in tail.read() if e.seq > last_event_id]

    return stream(polled(look))


@router.get("/events", responses=STREAM, response_class=Response)
async def monitor(backend: TheBackend) -> Response:
    """The events of all runs that are alive or start from now on, whichever process they are in."""
    tails = await in_thread(Tails, backend.settings.home)
    return stream(polled(lambda: [message(vars(event)) for event in tails.read()]))


@router.post("/runs/{run_id}/cancel")
async def cancel(run_id: str, backend: TheBackend) -> RunState:
    await backend.cancel(run_id)
    return await backend.state_of(run_id)


@router.post("/runs/{run_id}/resume", status_code=202)
async def resume(run_id: str, backend: TheBackend) -> RunState:
    await backend.resume(run_id)
    return await backend.state_of(run_id)


@router.delete("/runs/{run_id}", status_code=204)
def delete(run_id: str, backend: TheBackend) -> None:
    """With its follow-ups, and the uploads that nothing else uses. While any is at work, nothing goes."""
    chats = follow_ups(backend.settings.home, folder := backend.folder(run_id))
    if any(chat.id in backend.pending for chat in chats):  # it may be queued
        raise ConflictError("A follow-up to this report is being answered. Wait for it or stop it.")
    files = [*_uploads(folder, backend).values(), *(file for chat in chats for file in chat.request.files)]
    delete_run(backend.settings.home, folder)
    backend.offer.uploads.discard_unused(files, backend.settings.home)

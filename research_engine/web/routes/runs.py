"""Start, list, follow, stop, resume and delete runs."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.responses import Response

from research_engine.chat.conversation import delete_run, follow_ups
from research_engine.core.errors import ConflictError, UnreadableError
from research_engine.core.records import ReportPlan, Result
from research_engine.core.threads import in_thread
from research_engine.engine.changes import asked_again
from research_engine.runs.files import read_lines
from research_engine.runs.folder import EVENTS, RESULT, RunFolder
from research_engine.runs.history import history
from research_engine.runs.tails import Tail, Tails
from research_engine.web.desk import RunState, TheDesk
from research_engine.web.offer import Question
from research_engine.web.streams import STREAM, message, polled, stream

router = APIRouter(prefix="/api", tags=["runs"])


@dataclasses.dataclass(frozen=True)
class Runs:
    runs: list[RunState]
    total: int


@dataclasses.dataclass(frozen=True)
class RunDetail(RunState):
    result: Result | None = None  # once it has ended
    error: str | None = None  # why its latest try failed, which may have left an earlier result


@router.post("/runs", status_code=202)
async def start(question: Question, desk: TheDesk) -> RunState:
    run_id, _ = await desk.start(await desk.request(question))
    return await desk.state_of(run_id)


@router.post("/plan")
async def plan(question: Question, desk: TheDesk) -> ReportPlan:
    """The plan of a report, with nothing searched yet. Send it back as a question's `plan`."""
    request = await desk.request(question)
    return await desk.in_turn(lambda: desk.engine.plan(request, lambda _: None))


@router.post("/runs/{run_id}/again", status_code=202)
async def again(run_id: str, desk: TheDesk) -> RunState:
    """Ask its question again. The new result's `changes` says what is new, changed or no longer backed."""
    request = await in_thread(lambda: asked_again(desk.ended(run_id)))
    await in_thread(desk.offer.check, request)
    return await desk.state_of((await desk.start(dataclasses.replace(request, remote=True)))[0])


@router.get("/runs")
async def list_runs(
    desk: TheDesk,
    q: Annotated[str, Query(max_length=400, description="Words that the question holds.")] = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Runs:
    """Newest first."""
    entries = await in_thread(history, desk.settings.home)
    words = set(q.casefold().split())
    found = [e for e in entries if all(word in f"{e.question} {e.id}".casefold() for word in words)]
    return Runs(list(map(desk.state, found[offset : offset + limit])), len(found))


@router.get("/runs/{run_id}")
async def get_run(run_id: str, desk: TheDesk) -> RunDetail:
    state = await desk.state_of(run_id)
    return (
        RunDetail(**vars(state)) if state.status in ("queued", "running") else await in_thread(_detail, state)
    )


def _detail(state: RunState) -> RunDetail:
    folder = RunFolder(Path(state.folder))
    try:
        result = folder.result() if folder.has(RESULT) else None
    except UnreadableError as error:
        return RunDetail(**vars(dataclasses.replace(state, status="damaged")), error=str(error))
    if result and result.status not in ("failed", "cancelled"):
        return RunDetail(**vars(state), result=result)
    events = read_lines(folder.path / EVENTS)
    cause = events[-1].get("data", {}).get("error") if events else None
    return RunDetail(**vars(state), result=result, error=cause or (result.error if result else None))


@router.get("/runs/{run_id}/events", responses=STREAM, response_class=Response)
async def follow(run_id: str, desk: TheDesk, last_event_id: Annotated[int, Header()] = 0) -> Response:
    """Every event after `Last-Event-ID`, then each new one. The stream ends when the run does."""
    tail = Tail(await in_thread(desk.folder, run_id))

    def look() -> list[bytes] | None:
        return None if tail.ended else [message(vars(e), e.seq) for e in tail.read() if e.seq > last_event_id]

    return stream(polled(look))


@router.get("/events", responses=STREAM, response_class=Response)
async def monitor(desk: TheDesk) -> Response:
    """The events of all runs that are alive or start from now on, whichever process they are in."""
    tails = await in_thread(Tails, desk.settings.home)
    return stream(polled(lambda: [message(vars(event)) for event in tails.read()]))


@router.post("/runs/{run_id}/cancel")
async def cancel(run_id: str, desk: TheDesk) -> RunState:
    await desk.cancel(run_id)
    return await desk.state_of(run_id)


@router.post("/runs/{run_id}/resume", status_code=202)
async def resume(run_id: str, desk: TheDesk) -> RunState:
    await desk.resume(run_id)
    return await desk.state_of(run_id)


@router.delete("/runs/{run_id}", status_code=204)
def delete(run_id: str, desk: TheDesk) -> None:
    """With its follow-ups, and the uploads that nothing else uses. While any is at work, nothing goes."""
    folder, files = desk.folder(run_id), tuple[Path, ...]()
    if any(chat.id in desk.pending for chat in follow_ups(desk.settings.home, folder)):  # it may be queued
        raise ConflictError("A follow-up to this report is being answered. Wait for it or stop it.")
    with contextlib.suppress(UnreadableError):  # a damaged run's uploads are swept up later
        files = folder.started().request.files
    delete_run(desk.settings.home, folder)
    desk.offer.uploads.discard_unused(files, desk.settings.home)

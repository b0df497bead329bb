"""What an ended run holds: its report, draft and sources, and its exports."""

import contextlib
import dataclasses
import json
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, Response

from research_engine.core.errors import ForbiddenError, NotFoundError, UnreadableError
from research_engine.core.records import Source
from research_engine.core.threads import in_thread
from research_engine.rendering.excerpts import Excerpt, Printed, excerpt
from research_engine.rendering.exports import ALIASES, MEDIA_TYPES, Format, export, file_name
from research_engine.rendering.html import MARKDOWN, fragment
from research_engine.rendering.names import by_file_names
from research_engine.rendering.printed import marks
from research_engine.runs.folder import DRAFT, RunFolder, page_file
from research_engine.web.backend import TheBackend
from research_engine.web.originals import as_reply

router = APIRouter(prefix="/api/runs/{run_id}", tags=["reports"])
CONTEXT_CHARS = 20_000

Offset = Annotated[int, Query(ge=0)]


def _source(folder: RunFolder, number: int) -> Source:
    for source in folder.result().sources:
        if source.id == number:
            return source
    raise NotFoundError("The run has no source with that number.")


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}},
)
async def download(run_id: str, backend: TheBackend, format: Format = "md") -> Response:
    suffix = ALIASES.get(format, format)
    content = await export(await in_thread(backend.ended, run_id), suffix, backend.settings)
    name = file_name(f"report-{run_id}", suffix)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type=MEDIA_TYPES[suffix])


@router.get("/report", response_class=HTMLResponse)
def report(run_id: str, backend: TheBackend) -> str:
    """A fragment of HTML. Each sentence has its position in `claims` as `data-claim`."""
    return fragment(by_file_names(backend.ended(run_id).result()))


@router.get("/draft", response_class=HTMLResponse)
def draft(run_id: str, backend: TheBackend) -> str:
    return str(MARKDOWN.render(backend.ended(run_id).text(DRAFT)))


@router.get("/sources/{number}", response_class=PlainTextResponse)
def saved_text(run_id: str, number: int, backend: TheBackend) -> str:
    folder = backend.ended(run_id)
    return folder.source_text(_source(folder, number))


@router.get("/sources/{number}/excerpt")
def saved_excerpt(
    run_id: str, number: int, start: Offset, end: Offset, backend: TheBackend, page: int | None = None
) -> Excerpt:
    """The saved text at `start:end`, and around it."""
    source = _source(folder := backend.ended(run_id), number)
    found = excerpt(source, folder.source_text(source), start, end, page, CONTEXT_CHARS)
    with contextlib.suppress(UnreadableError, ValueError, KeyError):  # the run has no picture of that page
        layout = json.loads(folder.text(f"{page_file(number, page or 0)}.json"))
        picture = f"/api/runs/{run_id}/sources/{number}/pages/{page}"
        boxes = marks(found.quote, layout["words"])
        found = dataclasses.replace(found, printed=Printed(picture, layout["width"], layout["height"], boxes))
    with contextlib.suppress(ForbiddenError):
        backend.offer.path(source.location)
        link = f"/api/runs/{run_id}/sources/{number}/original" + f"#page={page}" * bool(page)
        return dataclasses.replace(found, original=link)
    return found


@router.get("/sources/{number}/pages/{page}", response_class=FileResponse)
def printed_page(run_id: str, number: int, page: int, backend: TheBackend) -> FileResponse:
    """A cited page of a PDF, as a picture."""
    try:
        return FileResponse(
            backend.ended(run_id).file(f"{page_file(number, page)}.webp"), media_type="image/webp"
        )
    except (UnreadableError, OSError):
        raise NotFoundError("The run has no picture of that page.") from None


@router.get("/sources/{number}/original", response_class=FileResponse)
def original(run_id: str, number: int, backend: TheBackend) -> FileResponse:
    """An uploaded or served file."""
    path = backend.offer.path(_source(backend.ended(run_id), number).location)
    return as_reply(path, path.name)

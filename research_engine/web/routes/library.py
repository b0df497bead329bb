"""The library, its collections and the memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from fastapi import Path as Segment

from research_engine.core.errors import NotFoundError, UnreadableError
from research_engine.core.threads import in_thread
from research_engine.library import collected
from research_engine.library.library import DOCUMENTS
from research_engine.library.memory import MEMORIES
from research_engine.library.results import LibraryResult, ranked_results
from research_engine.library.shelves import Entry
from research_engine.retrieval.words import fold
from research_engine.web.desk import Desk, TheDesk
from research_engine.web.shelving import Indexing, SameName

router = APIRouter(prefix="/api", tags=["files"])
PART_CHARS = 20_000
Name = Annotated[str, Query(max_length=collected.NAME_CHARS)]
Words = Annotated[str, Query(max_length=400)]
Offset = Annotated[int, Query(ge=0)]
Id = Annotated[int, Segment(lt=2**63, gt=-(2**63))]  # SQLite takes no more


@dataclass(frozen=True)
class Shelved:
    id: int
    title: str
    location: str
    added: str
    embedded: bool
    error: str | None
    collections: list[str]


@dataclass(frozen=True)
class Documents:
    documents: list[Shelved]
    total: int


@dataclass(frozen=True)
class Part:
    """A stretch of a document's saved text."""

    document: Shelved
    before: str
    quote: str
    after: str
    previous: int | None  # the `start` of the part before
    next: int | None


def _shelved(entries: Iterable[Entry], desk: Desk) -> list[Shelved]:
    held = collected.holdings(desk.engine.library.shelves)
    return [
        Shelved(
            entry.id,
            entry.title,
            entry.location.encode(errors="replace").decode(),
            entry.added,
            entry.embedded,
            entry.error,
            [name for name in held if entry.id in held[name]],
        )
        for entry in entries
    ]


@router.get("/library")
def list_library(desk: TheDesk) -> list[Shelved]:
    return _shelved(desk.engine.library.shelves.entries(DOCUMENTS), desk)


@router.get("/library/documents")
def list_documents(
    desk: TheDesk, q: Words = "", limit: Annotated[int, Query(ge=1, le=1000)] = 50, offset: Offset = 0
) -> Documents:
    """Newest first; with `q`, those whose title or file name holds each of its words."""
    words, entries = set(fold(q).split()), desk.engine.library.shelves.entries(DOCUMENTS)
    named = ((entry, fold(f"{entry.title} {Path(entry.location).name}")) for entry in entries)
    found = sorted((e for e, name in named if all(word in name for word in words)), key=lambda e: -e.id)
    return Documents(_shelved(found[offset : offset + limit], desk), len(found))


@router.get("/library/search")
def search_library(
    q: Words, desk: TheDesk, limit: Annotated[int, Query(ge=1, le=50)] = 10
) -> list[LibraryResult]:
    return ranked_results(desk.engine.library, q, DOCUMENTS, limit, lambda _: None)


@router.post("/library", status_code=201)
async def add_to_library(
    file: UploadFile,
    desk: TheDesk,
    same_name: Annotated[SameName, Query(description="If another upload has this name.")] = "add",
) -> Shelved:
    """It can be found by keyword at once, and is embedded afterwards."""
    entry = await in_thread(desk.shelver.add, file.filename or "", file.file, same_name)
    return (await in_thread(_shelved, [entry], desk))[0]


@router.get("/library/{document_id}/text")
def read_document(document_id: Id, desk: TheDesk, start: Offset = 0, end: Offset = 0) -> Part:
    """From `start` on. With `end`, that stretch is the `quote`, and some text before it comes too."""
    entry = desk.shelver.entry(document_id)
    if entry.error:
        raise UnreadableError(f"{Path(entry.location).name} was not read: {entry.error}.")
    text = desk.engine.library.shelves.document(entry.location).text
    quote = text[start : min(end, start + PART_CHARS)]
    first = _line_start(text, start - PART_CHARS // 10) if quote else start
    last = len(text) if start + 2 * PART_CHARS > len(text) else _line_start(text, start + 2 * PART_CHARS)
    return Part(
        _shelved([entry], desk)[0],
        text[first:start],
        quote,
        text[start + len(quote) : last],
        _line_start(text, first - PART_CHARS) if first else None,
        last if last < len(text) else None,
    )


def _line_start(text: str, near: int) -> int:
    near = max(near, 0)
    return text.rfind("\n", max(near - PART_CHARS // 2, 0), near) + 1 or (near if near > PART_CHARS else 0)


@router.delete("/library/{document_id}", status_code=204)
def remove_from_library(document_id: Id, desk: TheDesk) -> None:
    """An uploaded file goes with its entry. Any other stays where it is."""
    desk.shelver.remove(desk.shelver.entry(document_id))


@router.put("/library/{document_id}/collections", status_code=204)
def collect(document_id: Id, name: Name, desk: TheDesk) -> None:
    path = Path(desk.shelver.entry(document_id).location)
    collected.collect(name, [path], desk.engine.library.shelves.database)


@router.delete("/library/{document_id}/collections", status_code=204)
def uncollect(document_id: Id, name: Name, desk: TheDesk) -> None:
    path = Path(desk.shelver.entry(document_id).location)
    collected.uncollect(name, [path], desk.engine.library.shelves.database)


@router.get("/indexing")
async def get_indexing(desk: TheDesk) -> Indexing:
    return desk.shelver.indexing


@router.post("/indexing", status_code=202)
async def index_again(desk: TheDesk) -> Indexing:
    """Read, cut and embed every document again under today's settings. Search works meanwhile."""
    desk.shelver.index_again()
    return desk.shelver.indexing


@router.delete("/indexing", status_code=204)
async def stop_indexing(desk: TheDesk) -> None:
    desk.shelver.stop_indexing()


@router.get("/memory")
def list_memory(desk: TheDesk) -> list[Shelved]:
    """The sources of earlier research, and what the chat was told, whose location begins with `told:`."""
    return _shelved(desk.engine.library.shelves.entries(MEMORIES), desk)


@router.delete("/memory/{entry_id}", status_code=204)
def forget(entry_id: Id, desk: TheDesk) -> None:
    entry = desk.engine.library.shelves.entry(entry_id)
    if entry is None or entry.collection != MEMORIES.collection:
        raise NotFoundError("The memory has no entry with that id.")
    desk.engine.library.remove([entry])

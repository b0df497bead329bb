"""The library, its collections and the memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from fastapi import Path as Segment
from fastapi.responses import FileResponse

from research_engine.core.errors import ConflictError, NotFoundError, UnreadableError
from research_engine.core.records import Document
from research_engine.core.threads import in_thread
from research_engine.library import collected
from research_engine.library.cached import cached_folders
from research_engine.library.library import DOCUMENTS
from research_engine.library.memory import MEMORIES
from research_engine.library.moves import hash_of
from research_engine.library.records import Entry, Scope
from research_engine.library.results import LibraryResult, ranked_results
from research_engine.retrieval.words import fold
from research_engine.web.backend import Backend, TheBackend
from research_engine.web.library_editor import Indexing, SameName
from research_engine.web.originals import as_reply
from research_engine.web.uploads import safe_name

router = APIRouter(prefix="/api", tags=["files"])
PART_CHARS = 20_000
Name = Annotated[str, Query(max_length=collected.NAME_CHARS)]
Words = Annotated[str, Query(max_length=400)]
Offset = Annotated[int, Query(ge=0)]
Id = Annotated[int, Segment(lt=2**63, gt=-(2**63))]  # SQLite takes no more


@dataclass(frozen=True)
class LibraryEntry:
    id: int
    title: str
    location: str
    added: str
    embedded: bool
    error: str | None
    collections: list[str]
    name: str  # the file's; for an upload, with the folders that it was dropped in


@dataclass(frozen=True)
class Division:
    """A page, slide, sheet or member of an archive."""

    start: int  # in characters from the start of `before`
    name: str
    page: int | None


@dataclass(frozen=True)
class CachedFolder:
    location: str
    files: int


@dataclass(frozen=True)
class Documents:
    documents: list[LibraryEntry]
    total: int


@dataclass(frozen=True)
class Part:
    """A stretch of a document's saved text."""

    document: LibraryEntry
    before: str
    quote: str
    after: str
    previous: int | None  # the `start` of the part before
    next: int | None
    divisions: list[Division]


def _shown(location: str | Path) -> str:
    return str(location).encode(errors="replace").decode()


def _scope(collection: str, backend: Backend) -> Scope:
    return collected.scope_of(
        [collection] if collection else [], backend.engine.library.record_store.database
    )


def _listed(entries: Iterable[Entry], backend: Backend) -> list[LibraryEntry]:
    held = collected.holdings(backend.engine.library.record_store)
    return [
        LibraryEntry(
            entry.id,
            entry.title,
            _shown(entry.location),
            entry.added,
            entry.embedded,
            entry.error,
            [name for name in held if entry.id in held[name]],
            _shown(backend.editor.name_of(entry).as_posix()),
        )
        for entry in entries
    ]


@router.get("/library")
def list_library(backend: TheBackend) -> list[LibraryEntry]:
    return _listed(backend.engine.library.record_store.entries(DOCUMENTS), backend)


@router.get("/library/documents")
def list_documents(
    backend: TheBackend,
    q: Words = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Offset = 0,
    collection: Name = "",
) -> Documents:
    """Newest first; with `q`, those whose title or file name holds each of its words."""
    words, entries = (
        set(fold(q).split()),
        backend.engine.library.record_store.entries(_scope(collection, backend)),
    )
    named = ((entry, fold(f"{entry.title} {backend.editor.name_of(entry)}")) for entry in entries)
    found = sorted((e for e, name in named if all(word in name for word in words)), key=lambda e: -e.id)
    return Documents(_listed(found[offset : offset + limit], backend), len(found))


@router.get("/library/search")
def search_library(
    q: Words, backend: TheBackend, limit: Annotated[int, Query(ge=1, le=50)] = 10, collection: Name = ""
) -> list[LibraryResult]:
    results = ranked_results(backend.engine.library, q, _scope(collection, backend), limit, lambda _: None)
    return [replace(result, location=_shown(result.location)) for result in results]


@router.post("/library", status_code=201)
async def add_to_library(
    file: UploadFile,
    backend: TheBackend,
    same_name: Annotated[SameName, Query(description="If another upload has this name.")] = "add",
) -> LibraryEntry:
    """It can be found by keyword at once, and is embedded afterwards."""
    entry = await in_thread(backend.editor.add, file.filename or "", file.file, same_name)
    return (await in_thread(_listed, [entry], backend))[0]


@router.get("/library/{document_id}/text")
def read_document(document_id: Id, backend: TheBackend, start: Offset = 0, end: Offset = 0) -> Part:
    """From `start` on. With `end`, that stretch is the `quote`, and some text before it comes too."""
    entry = backend.editor.entry(document_id)
    if entry.error:
        raise UnreadableError(f"{Path(entry.location).name} was not read: {entry.error}.")
    text = (document := backend.engine.library.record_store.document(entry.location)).text
    quote = text[start : min(end, start + PART_CHARS)]
    first = _line_start(text, start - PART_CHARS // 10) if quote else start
    last = len(text) if start + 2 * PART_CHARS > len(text) else _line_start(text, start + 2 * PART_CHARS)
    return Part(
        _listed([entry], backend)[0],
        text[first:start],
        quote,
        text[start + len(quote) : last],
        _line_start(text, first - PART_CHARS) if first else None,
        last if last < len(text) else None,
        _divisions(document, first, last),
    )


def _divisions(document: Document, first: int, last: int) -> list[Division]:
    """Those that the stretch lies in."""
    named = {
        place.start: (place.name, document.page_at(place.start)) for place in document.places if place.name
    }
    starts = named or {start: (f"page {page}", page) for page, start in enumerate(document.pages, 1)}
    within = {max(start - first, 0): division for start, division in starts.items() if start < last}
    return [Division(start, *division) for start, division in within.items()]


def _line_start(text: str, near: int) -> int:
    near = max(near, 0)
    return text.rfind("\n", max(near - PART_CHARS // 2, 0), near) + 1 or (near if near > PART_CHARS else 0)


@router.get("/library/{document_id}/notes")
def notes(document_id: Id, backend: TheBackend) -> list[str]:
    """What its reader left out, such as a ZIP's locked member, or is unsure of."""
    entry = backend.editor.entry(document_id)
    return [] if entry.error else list(backend.engine.library.record_store.document(entry.location).notes)


@router.get("/library/{document_id}/original", response_class=FileResponse)
def original(document_id: Id, backend: TheBackend) -> FileResponse:
    """Only the very file that was read."""
    entry = backend.editor.entry(document_id)
    path, name = Path(entry.location), safe_name(_shown(entry.location))
    if not entry.sha256 or hash_of(entry.location) != entry.sha256:
        raise ConflictError(f"{name} has changed or moved since it was read. Add it to the library again.")
    return as_reply(path, name)


@router.delete("/library/{document_id}", status_code=204)
def remove_from_library(document_id: Id, backend: TheBackend) -> None:
    """An uploaded file goes with its entry. Any other stays where it is."""
    backend.engine.library.remove([backend.editor.entry(document_id)])


@router.put("/library/{document_id}/collections", status_code=204)
def collect(document_id: Id, name: Name, backend: TheBackend) -> None:
    path = Path(backend.editor.entry(document_id).location)
    collected.collect(name, [path], backend.engine.library.record_store.database)


@router.delete("/library/{document_id}/collections", status_code=204)
def uncollect(document_id: Id, name: Name, backend: TheBackend) -> None:
    path = Path(backend.editor.entry(document_id).location)
    collected.uncollect(name, [path], backend.engine.library.record_store.database)


@router.get("/collections")
def list_collections(backend: TheBackend) -> dict[str, int]:
    """Each with its number of documents."""
    return collected.sizes(backend.engine.library.record_store)


@router.patch("/collections", status_code=204)
def rename_collection(name: Name, to: Name, backend: TheBackend) -> None:
    collected.rename(name, to, backend.engine.library.record_store.database)


@router.delete("/collections", status_code=204)
def delete_collection(name: Name, backend: TheBackend) -> None:
    """Its documents stay in the library."""
    collected.uncollect(name, [], backend.engine.library.record_store.database)


@router.get("/cached")
def list_cached(backend: TheBackend) -> list[CachedFolder]:
    """The folders that were asked and never ingested, whose text is kept for the next question."""
    folders = cached_folders(backend.engine.library.record_store)
    return [CachedFolder(_shown(folder), files) for folder, files in folders.items()]


@router.delete("/cached", status_code=204)
def delete_cached(location: Annotated[str, Query(max_length=4096)], backend: TheBackend) -> None:
    library = backend.engine.library
    if not (folders := tuple(f for f in cached_folders(library.record_store) if _shown(f) == location)):
        raise NotFoundError("No text is kept of that folder. It may have been deleted already.")
    library.remove(library.record_store.entries(Scope("cache", folders)))


@router.get("/indexing")
async def get_indexing(backend: TheBackend) -> Indexing:
    return backend.editor.indexing


@router.post("/indexing", status_code=202)
async def index_again(backend: TheBackend) -> Indexing:
    """Read, cut and embed every document again under today's settings. Search works meanwhile."""
    backend.editor.index_again()
    return backend.editor.indexing


@router.delete("/indexing", status_code=204)
async def stop_indexing(backend: TheBackend) -> None:
    backend.editor.stop_indexing()


@router.get("/memory")
def list_memory(backend: TheBackend) -> list[LibraryEntry]:
    """The sources of earlier research, and what the chat was told, whose location begins with `told:`."""
    return _listed(backend.engine.library.record_store.entries(MEMORIES), backend)


@router.delete("/memory/{entry_id}", status_code=204)
def forget(entry_id: Id, backend: TheBackend) -> None:
    entry = backend.engine.library.record_store.entry(entry_id)
    if entry is None or entry.collection != MEMORIES.collection:
        raise NotFoundError("The memory has no entry with that id.")
    backend.engine.library.remove([entry])

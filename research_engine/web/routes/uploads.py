"""Files for one question or conversation."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from research_engine.core.errors import UnreadableError
from research_engine.sources.files import read_file
from research_engine.web.backend import TheBackend
from research_engine.web.uploads import Upload

router = APIRouter(prefix="/api/uploads", tags=["files"])


@router.post("", status_code=201)
def upload(
    file: UploadFile,
    backend: TheBackend,
    read: Annotated[bool, Query(description="Read it now, and refuse it if that fails.")] = False,
) -> Upload:
    """Keep a file, for the `uploads` of a question."""
    uploads = backend.offer.uploads
    path = uploads.path((saved := uploads.save(file.filename or "", file.file)).id)
    try:
        if read:
            read_file(path, backend.settings)
    except UnreadableError as error:
        uploads.discard(path)
        raise UnreadableError(f"Cannot read {saved.name}: {error}.") from None
    return saved


@router.get("/{upload_id}")
def get_upload(upload_id: str, backend: TheBackend) -> Upload:
    return Upload(upload_id, backend.offer.uploads.path(upload_id).name)


@router.delete("/{upload_id}", status_code=204)
def discard(upload_id: str, backend: TheBackend) -> None:
    """One that a run or a conversation uses stays until that is deleted."""
    uploads = backend.offer.uploads
    uploads.discard_unused([uploads.path(upload_id)], backend.settings.home)

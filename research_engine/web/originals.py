"""A user's own file, as a reply."""

from pathlib import Path

from fastapi.responses import FileResponse


def as_reply(path: Path, name: str) -> FileResponse:
    """Only a PDF is shown in place: any other could be a page with scripts."""
    if path.suffix.lower() == ".pdf":
        return FileResponse(
            path, media_type="application/pdf", filename=name, content_disposition_type="inline"
        )
    return FileResponse(path, media_type="application/octet-stream", filename=name)

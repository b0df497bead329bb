"""Files that callers send. Each gets a folder of its own, and only a harmless likeness of its name."""

import re
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from research_engine.errors import NotFoundError
from research_engine.runs.files import storage_error
from research_engine.sources.readers.text import one_line

_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)  # names that Windows reserves


@dataclass(frozen=True)
class Upload:
    id: str
    name: str


def safe_name(given: str) -> str:
    name = re.sub(r"[^\w .,()+-]", "_", one_line(re.split(r"[/\\]", given)[-1])).strip(". ")
    stem, suffix = Path(name).stem.encode()[:150].decode(errors="ignore") or "upload", Path(name).suffix[:10]
    return "_" * bool(_DEVICE.match(stem)) + stem + suffix


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def save(self, given_name: str, content: BinaryIO) -> Upload:
        upload = Upload(secrets.token_hex(8), safe_name(given_name))
        path = self.folder / upload.id / upload.name
        try:
            path.parent.mkdir(parents=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
        except OSError as error:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise storage_error(path, error) from None
        return upload

    def path(self, upload: str) -> Path:
        if re.fullmatch("[0-9a-f]{16}", upload) and (path := next(self.folder.glob(f"{upload}/*"), None)):
            return path
        raise NotFoundError("There is no such upload. Send the file again.")

    def discard(self, path: Path) -> None:
        """If it is one of ours."""
        if path.parent.parent == self.folder:
            shutil.rmtree(path.parent, ignore_errors=True)

"""Files that callers send. Each gets a folder of its own, under its own name as far as that is harmless."""

import contextlib
import re
import secrets
import shutil
import time
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from research_engine.chat.conversation import HEADER
from research_engine.core.errors import NotFoundError
from research_engine.core.uploads import ID, UploadFolder
from research_engine.readers.text import one_line
from research_engine.runs.files import storage_error
from research_engine.runs.folder import REQUEST

UNUSED_SECONDS = 86_400
PATH_BYTES = 600
_ARRIVING = ".arriving"
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)  # names that Windows reserves


@dataclass(frozen=True)
class Upload:
    id: str
    name: str


def safe_name(given: str) -> str:
    last = unicodedata.normalize("NFC", one_line(re.split(r"[/\\]", given[-1000:])[-1]))
    name = Path("".join(c if c.isprintable() and c not in '<>:"|?*' else "_" for c in last).strip(". "))
    suffix = name.suffix if len(name.suffix) <= 10 else ""  # "2024.01 invoices" has none
    stem = name.name.removesuffix(suffix).encode()[:150].decode(errors="ignore")
    return "_" * bool(_DEVICE.match(stem)) + (stem or "upload") + suffix


def safe_path(given: str) -> Path:
    """With the folders that it was dropped in, which tell two files of one name apart."""
    *folders, name = re.split(r"[/\\]", given[-1000:])
    path = Path(safe_name(name))
    if all(folder.strip(". ") and not folder.endswith(":") for folder in folders):  # not a sender's own path
        for folder in map(safe_name, reversed(folders)):
            if len(bytes(folder / path)) > PATH_BYTES:
                break
            path = folder / path
    return path


class Uploads(UploadFolder):
    def save(self, given_name: str, content: BinaryIO, folder: Path = Path()) -> Upload:
        """The file has its name only once it is whole."""
        upload = Upload(secrets.token_hex(8), safe_name(given_name))
        path = self.folder / upload.id / folder / upload.name
        try:
            path.parent.mkdir(parents=True)
            with path.with_name(_ARRIVING).open("wb") as file:
                shutil.copyfileobj(content, file)
            path.with_name(_ARRIVING).replace(path)
        except OSError as error:
            self.discard(path)
            raise storage_error(path, error) from None
        return upload

    def path(self, upload: str) -> Path:
        if ID.fullmatch(upload) and (path := next(self._files(upload), None)):
            return path
        raise NotFoundError("There is no such upload; an unused one is kept for a day. Add the file again.")

    def paths(self) -> list[Path]:
        return sorted(self._files("*"))

    def _files(self, upload: str) -> Iterator[Path]:
        return filter(Path.is_file, self.folder.glob(f"{upload}/**/[!.]*"))

    def name_of(self, path: Path) -> Path:
        """As `safe_path` gave it."""
        return Path(*path.relative_to(self.folder).parts[1:])

    def discard_unused(self, paths: Iterable[Path], home: Path) -> None:
        """Of these, the ones that no run or conversation names. In doubt they all stay."""
        with contextlib.suppress(OSError):
            if ours := list(filter(self.holds, paths)):
                requests = (*home.glob(f"runs/*/{REQUEST}"), *home.glob(f"chats/*/{HEADER}"))
                used = {name for file in requests for name in ID.findall(file.read_text("utf-8", "replace"))}
                for path in ours:
                    if path.parent.name not in used:
                        self.discard(path)

    def discard_forgotten(self, home: Path) -> None:
        """Those that were attached, and never asked about."""
        limit = time.time() - UNUSED_SECONDS
        self.discard_unused((path for path in self.folder.glob("*/*") if path.stat().st_mtime < limit), home)

"""What a reader is given: the bytes, what is known of them, and the limits that all formats share."""

import dataclasses
import functools
import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from research_engine.core.decoding import decode
from research_engine.core.errors import UnreadableError
from research_engine.readers.ocr import Tesseract
from research_engine.readers.shortfalls import SetupError

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_STYLESHEET_BYTES = 2_000_000
MAX_NESTING = 3  # archives and attachments within each other
TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; split it"
UNSUPPORTED = "not a format that can be read; save it as PDF, DOCX, PPTX, XLSX or UTF-8 text"
LOCKED = "it is protected by a password; give it with --password or FILE_PASSWORD"
WRONG_PASSWORD = "the password that was given does not open it"
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\ufffd]")


@dataclass
class Allowance:
    """Shared by a file and all that it holds."""

    unpacked: int = 0

    def spend(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > MAX_UNPACKED_BYTES:
            raise UnreadableError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB")


@dataclass
class File:
    body: bytes
    name: PurePath
    content_type: str = ""
    tesseract: Tesseract | None = None
    password: str | None = None
    alive: Callable[[], None] = lambda: None  # called after each slow step that is known to end
    links: bool = False  # it is a report to audit: all of it is read, with its links as Markdown
    stylesheet: Callable[[str], str] = lambda _: ""  # by the address that a page gives, if it is at hand
    depth: int = 0
    allowance: Allowance = field(default_factory=Allowance)
    notes: set[str] = field(default_factory=set)  # what was left out or guessed
    _parsed: set[str] = field(default_factory=set, init=False)

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @property
    def locked(self) -> SetupError:
        return SetupError(WRONG_PASSWORD if self.password else LOCKED)

    @functools.cached_property
    def text(self) -> str:
        encoding, text = decode(self.body, self.content_type)
        if len(_CONTROL.findall(text[:8192])) > len(text[:8192]) / 20 + 1:
            raise UnreadableError(UNSUPPORTED)
        declared = "charset" in self.content_type or re.search("<(?:meta|[?]xml)", text[:4096], re.I)
        if not (encoding.startswith("utf") or declared or self.body.isascii()):
            self.notes.add(
                f"its encoding was taken to be {encoding}; if letters look wrong, save it as UTF-8"
            )
        return text

    @functools.cached_property
    def archive(self) -> zipfile.ZipFile:
        try:
            archive = zipfile.ZipFile(io.BytesIO(self.body))
        except zipfile.BadZipFile:
            raise UnreadableError("a damaged or incomplete file; get it again") from None
        self.allowance.spend(sum(member.file_size for member in archive.infolist()))
        return archive

    def xml(self, member: str) -> Any:
        """One that many parts refer to is unpacked as often."""
        import lxml.etree

        self.allowance.spend(self.archive.getinfo(member).file_size * (member in self._parsed))
        self._parsed.add(member)
        parser = lxml.etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return lxml.etree.fromstring(self.archive.read(member), parser)

    def holding(self, name: str, body: bytes, content_type: str = "") -> "File":
        if self.depth >= MAX_NESTING:
            raise UnreadableError(f"it lies more than {MAX_NESTING} archives or attachments deep; unpack it")
        inner = dataclasses.replace(
            self, body=body, name=PurePath(name), content_type=content_type, depth=self.depth + 1, notes=set()
        )
        inner.stylesheet = functools.partial(self._packed_stylesheet, inner.name)
        return inner

    def _packed_stylesheet(self, page: PurePath, address: str) -> str:
        name = posixpath.normpath(f"{page.parent.as_posix()}/{relative_stylesheet(address)}")
        member = self.archive.NameToInfo.get(name) if self.body.startswith(b"PK") else None
        if member is None or member.file_size > MAX_STYLESHEET_BYTES or member.flag_bits & 1:
            return ""
        return decode(self.archive.read(member))[1]


def relative_stylesheet(address: str) -> str:
    """The path from a saved page to its stylesheet. Empty for one elsewhere, and for any other file."""
    path = unquote(re.split("[?#]", address)[0])
    return path if re.fullmatch(r"(?![/\\])[^:\0]*\.css", path, re.I) else ""

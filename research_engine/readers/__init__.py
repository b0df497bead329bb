"""Bytes to a document."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from urllib.parse import unquote, urlsplit

from research_engine.core.addresses import is_url, site_of
from research_engine.core.decoding import decode
from research_engine.core.records import Document
from research_engine.readers.extract import year_in
from research_engine.readers.file import MAX_STYLESHEET_BYTES, File, relative_stylesheet
from research_engine.readers.formats import extract_of
from research_engine.readers.ocr import Tesseract
from research_engine.readers.text import one_line

VERSION = 7  # raise it when a reader's output or its passages change, and the library reads its files again


def read_bytes(
    body: bytes,
    location: str,
    content_type: str = "",
    tesseract: Tesseract | None = None,
    alive: Callable[[], None] = lambda: None,
    password: str | None = None,
    links: bool = False,
    stylesheets: Mapping[str, str] | None = None,
) -> Document:
    """A web page's `stylesheets` go by the addresses that it gives. A saved page's lie beside it."""

    def stylesheet(address: str) -> str:
        return (stylesheets or {}).get(address, "") if is_url(location) else _beside(Path(location), address)

    name = PurePath(unquote(urlsplit(location).path) if is_url(location) else location)
    extract = extract_of(
        File(body, name, content_type.lower(), tesseract, password, alive, links, stylesheet)
    )
    extract = dataclasses.replace(
        extract,
        title=one_line(extract.title)[:200] or one_line(name.name) or site_of(location),
        authors=tuple(dict.fromkeys(one_line(author)[:100] for author in extract.authors[:50])),
        year=extract.year or year_in(extract.date or ""),
    )
    return Document(location, **vars(extract))


def _beside(page: Path, address: str) -> str:
    path = page.parent / relative_stylesheet(address)
    with contextlib.suppress(OSError, ValueError):
        if page.is_absolute() and path.is_file() and path.stat().st_size <= MAX_STYLESHEET_BYTES:
            return decode(path.read_bytes())[1]
    return ""

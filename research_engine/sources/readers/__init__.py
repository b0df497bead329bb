"""Bytes to a document. The leading bytes choose the reader, since names and headers often lie.

Readers are imported when they are needed, because their libraries are slow to load.
"""

import dataclasses
import re
from collections.abc import Callable
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from research_engine.errors import UnreadableError
from research_engine.records import Document
from research_engine.sources.addresses import is_url, site_of
from research_engine.sources.readers.extract import Extract, year_in
from research_engine.sources.readers.ocr import Tesseract
from research_engine.sources.readers.text import LOCKED, UNSUPPORTED, decode, one_line, read_text

VERSION = 2  # raise it when a reader's output changes, and the library reads its files again
NO_TEXT = "it holds no text"
_MARKDOWN = {".md", ".markdown"}
_HTML = {".html", ".htm", ".xhtml"}
_TABLES = {".csv", ".tsv", ".tab"}
_JSON = {".json", ".jsonl", ".ndjson"}
_PACKAGES = {".docx", ".pptx", ".xlsx", ".xlsm", ".epub"}
SUFFIXES = {".txt", ".text", ".pdf", ".rst"} | _MARKDOWN | _HTML | _TABLES | _JSON | _PACKAGES
_HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--(?>.*?-->)\s*)*+<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_TAG = re.compile(r"<(?:p|div|br|h[1-6]|article|table|title|html|body)\b", re.I)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_bytes(
    body: bytes,
    location: str,
    content_type: str = "",
    tesseract: Tesseract | None = None,
    alive: Callable[[], None] = lambda: None,
) -> Document:
    """`alive` is called after each slow step that is known to end, such as the OCR of a page."""
    name = PurePath(unquote(urlsplit(location).path) if is_url(location) else location)
    if body.lstrip()[:5] == b"%PDF-" or (b"%PDF-" in body[:1024] and b"%%EOF" in body[-1024:]):
        from research_engine.sources.readers.pdf import read_pdf

        extract = read_pdf(body, tesseract, alive)
    else:
        extract = _extract(body, name.suffix.lower(), content_type.lower())
    if not re.search(r"\w", extract.text):
        raise UnreadableError(NO_TEXT)
    extract = dataclasses.replace(
        extract,
        title=one_line(extract.title)[:200] or one_line(name.name) or site_of(location),
        authors=tuple(dict.fromkeys(one_line(author)[:100] for author in extract.authors[:50])),
        year=extract.year or year_in(extract.date or ""),
    )
    return Document(location, **vars(extract))


def _extract(body: bytes, suffix: str, content_type: str) -> Extract:
    if body.startswith(b"PK\x03\x04"):
        from research_engine.sources.readers.package import read_package

        return read_package(body)
    if body.startswith(_OLD_OFFICE):
        locked = "EncryptedPackage".encode("utf-16-le") in body
        raise UnreadableError(LOCKED if locked else UNSUPPORTED)
    text = decode(body, content_type)
    said_html = suffix in _HTML | {".pdf"} or "html" in content_type
    if _HTML_START.match(text[:4096]) or (said_html and _TAG.search(text)):
        from research_engine.sources.readers.html import read_html

        return read_html(text)
    if suffix in _PACKAGES | {".pdf"} and not content_type.startswith("text/"):
        raise UnreadableError(f"it is named {suffix} but is not a {suffix[1:].upper()} file; get it again")
    if suffix in _TABLES or re.search("csv|tab-separated", content_type):
        from research_engine.sources.readers.delimited import read_delimited

        return read_delimited(text)
    if suffix in _JSON or "json" in content_type:
        from research_engine.sources.readers.json import read_json

        return read_json(text)
    if suffix == ".rst":
        from research_engine.sources.readers.rst import read_rst

        return read_rst(text)
    return read_text(text, markdown=suffix in _MARKDOWN or "markdown" in content_type)

"""Bytes to a document. The leading bytes choose the reader, since names and headers often lie."""

import re
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from research_engine.errors import UnreadableError
from research_engine.records import Document
from research_engine.sources.addresses import is_url, site_of
from research_engine.sources.readers.text import Extract, decode, one_line, read_text

_MARKDOWN = {".md", ".markdown"}
_HTML = {".html", ".htm", ".xhtml"}
SUFFIXES = {".txt", ".text", ".pdf"} | _MARKDOWN | _HTML
_HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--(?>.*?-->)\s*)*+<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_TAG = re.compile(r"<(?:p|div|br|h[1-6]|article|table|title|html|body)\b", re.I)


def read_bytes(body: bytes, location: str, content_type: str = "") -> Document:
    name = PurePath(unquote(urlsplit(location).path) if is_url(location) else location)
    extract = _extract(body, name.suffix.lower(), content_type.lower())
    if not re.search(r"\w", extract.text):
        raise UnreadableError("it holds no text")
    title = one_line(extract.title)[:200] or one_line(name.name) or site_of(location)
    return Document(location, title, extract.text, extract.pages, extract.date)


def _extract(body: bytes, suffix: str, content_type: str) -> Extract:
    if body.lstrip()[:5] == b"%PDF-" or (b"%PDF-" in body[:1024] and b"%%EOF" in body[-1024:]):
        from research_engine.sources.readers.pdf import read_pdf

        return read_pdf(body)
    text = decode(body, content_type)
    said_html = suffix in _HTML | {".pdf"} or "html" in content_type
    if _HTML_START.match(text[:4096]) or (said_html and _TAG.search(text)):
        from research_engine.sources.readers.html import read_html

        return read_html(text)
    if suffix == ".pdf" and not content_type.startswith("text/"):
        raise UnreadableError("it is named .pdf but is not a PDF; download it again")
    return read_text(text, markdown=suffix in _MARKDOWN or "markdown" in content_type)

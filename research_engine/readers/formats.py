"""Choose a file's reader. The leading bytes count first, since names and headers often lie.

A reader is a module of this package with a `read(File) -> Extract`. It is imported when it is needed, because
its libraries are slow to load.
"""

import dataclasses
import importlib
import re
from pathlib import PurePath

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract
from research_engine.readers.file import UNSUPPORTED, File
from research_engine.readers.shortfalls import NoTextError
from research_engine.readers.tables import UNCERTAIN

NO_TEXT = "it holds no text"
_CODE = """py pyi r jl m c h cc cpp hpp cxx cs java kt scala go rs swift js mjs jsx ts tsx vue php rb pl lua
    hs ml ex exs erl clj dart f f90 sh bash zsh ps1 bat sql do sas proto tf cmake css yaml yml toml ini cfg
    conf"""
# For each reader: its suffixes, and what a content type of its holds.
_FORMATS = {
    "plain": ("txt text log org adoc bib ris", ""),
    "markdown": ("md markdown mdx qmd rmd", "markdown"),
    "mhtml": ("mhtml mht", "multipart/related|mimearchive"),
    "html": ("html htm xhtml", "html"),
    "delimited": ("csv tsv tab", "csv|tab-separated"),
    "notebook": ("ipynb", "ipynb"),
    "json": ("json jsonl ndjson", "json"),
    "rst": ("rst", ""),
    "latex": ("tex ltx latex", "x-(?:la)?tex"),
    "subtitles": ("srt vtt ass ssa", "subrip|/vtt"),
    "mail": ("eml mbox", "rfc822|mbox"),
    "xml": ("xml nxml rss atom", r"(?<!svg)[/+]xml\b"),
    "code": (_CODE, ""),
    "rtf": ("rtf", ""),
    "pdf": ("pdf", ""),
    "docx": ("docx docm", ""),
    "pptx": ("pptx pptm ppsx", ""),
    "xlsx": ("xlsx xlsm", ""),
    "xls": ("xls", ""),
    "opendocument": ("odt ods odp", ""),
    "epub": ("epub", ""),
    "picture": ("png jpg jpeg tif tiff bmp gif webp", ""),
    "archive": ("zip", ""),
}
_READERS = {f".{suffix}": reader for reader, (suffixes, _) in _FORMATS.items() for suffix in suffixes.split()}
_NAMES = dict.fromkeys(("readme", "license", "changelog"), "plain") | {
    "makefile": "code",
    "dockerfile": "code",
}
_BINARY = {"pdf", "docx", "pptx", "xlsx", "opendocument", "epub", "picture", "archive"}
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|GIF8[79]a.{0,6}[\0-\x08]|RIFF....WEBP|BM....\0{4}", re.S
)
_HTML_START = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--(?>.*?-->)\s*)*+<(?:!doctype html|html|head|body)\b", re.I | re.S
)
_SAVED_PAGE = re.compile(rb'From: ["<]Saved by ')
_TAG = re.compile(r"<(?:p|div|br|h[1-6]|article|table|title|html|body|meta)\b", re.I)


def reader_named_by(name: PurePath) -> str | None:
    return _READERS.get(name.suffix.lower()) or _NAMES.get(name.name.lower())


def extract_of(file: File) -> Extract:
    try:
        reader = importlib.import_module(f"{__package__}.{_reader(file)}")
        extract: Extract = reader.read(file)
    except UnreadableError:
        raise
    except RecursionError:
        raise UnreadableError("it is nested too deeply; save it in a simpler form") from None
    except Exception as error:  # noqa: BLE001 - a damaged file makes a parser raise anything
        why = f"{type(error).__name__}: {str(error)[:100]}"
        raise UnreadableError(f"a damaged file ({why}); get it again, or save it afresh") from None
    if not re.search(r"\w", extract.text):
        raise NoTextError(NO_TEXT)
    if f"\n| {UNCERTAIN}" in f"\n{extract.text}":
        file.notes.add("it is uncertain which cells of a table belong together, so those rows back no claim")
    return dataclasses.replace(extract, notes=(*extract.notes, *sorted(file.notes)))


def _reader(file: File) -> str:
    body = file.body
    if body.startswith(b"PK\x03\x04"):
        return _zipped(file)
    if body[:1024].lstrip()[:5] == b"%PDF-" or (b"%PDF-" in body[:1024] and b"%%EOF" in body[-1024:]):
        return "pdf"
    if body.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in body:
            return "encrypted"
        if "WordDocument".encode("utf-16-le") in body or file.suffix in (".doc", ".ppt", ".msg"):
            raise UnreadableError(UNSUPPORTED)
        return "xls"
    if body[:1024].lstrip(b"\xef\xbb\xbf\r\n ").startswith(b"{\\rtf"):
        return "rtf"
    return "picture" if _PICTURE.match(body) else _textual(file)


def _zipped(file: File) -> str:
    names = set(file.archive.namelist())
    if "META-INF/container.xml" in names:
        return "epub"
    if {"content.xml", "META-INF/manifest.xml"} <= names:
        return "opendocument"
    for reader, part in (("docx", "word/document"), ("pptx", "ppt/presentation"), ("xlsx", "xl/workbook")):
        if any(name.startswith(part) and name.endswith(".xml") for name in names):
            return reader
    if "[Content_Types].xml" in names:
        raise UnreadableError(UNSUPPORTED)
    return "archive"


def _textual(file: File) -> str:
    typed = (reader for reader, (_, kind) in _FORMATS.items() if kind and re.search(kind, file.content_type))
    named, served = reader_named_by(file.name), next(typed, None)
    if _SAVED_PAGE.match(file.body[:100]) or served == "mhtml":
        return "mhtml"
    if named in ("mail", "mhtml") and served != "html":  # each part has an encoding of its own
        return named
    said_html = named in ("html", "pdf", "xls") or served == "html"
    if (_HTML_START.match(file.text[:4096]) and named != "code") or (said_html and _TAG.search(file.text)):
        return "html"
    if named in _BINARY and not file.content_type.startswith("text/"):
        raise UnreadableError(
            f"it is named {file.suffix} but is not a {file.suffix[1:].upper()} file; get it again"
        )
    if named == "xls":  # what many programs export under that name
        return "delimited"
    if named in (None, "plain", "code") and served and served != "html":  # as `export.php` may send CSV
        return served
    return "plain" if not named or named in ("html", "rtf", *_BINARY) else named

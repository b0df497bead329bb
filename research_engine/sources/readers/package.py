"""Formats that are ZIP archives: which one it is, and what the archive says of itself."""

import dataclasses
import io
import zipfile
from typing import Any

import lxml.etree

from research_engine.errors import UnreadableError
from research_engine.sources.readers.extract import Extract, authors_in, year_in
from research_engine.sources.readers.text import UNSUPPORTED

MAX_UNPACKED_BYTES = 1_000_000_000
_PLACEHOLDERS = {"openpyxl", "python-docx", "word document", "powerpoint presentation", "user", "unknown"}


def read_package(body: bytes) -> Extract:
    try:
        archive = zipfile.ZipFile(io.BytesIO(body))
    except zipfile.BadZipFile:
        raise UnreadableError("a damaged or incomplete file; get it again") from None
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise UnreadableError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB")
    folders = {name.partition("/")[0] for name in archive.namelist()}
    if "META-INF/container.xml" in archive.namelist():
        from research_engine.sources.readers.epub import read_epub

        return read_epub(archive)
    if "word" in folders:
        from research_engine.sources.readers.docx import read_docx

        return _with_properties(read_docx(archive), archive)
    if "ppt" in folders:
        from research_engine.sources.readers.pptx import read_pptx

        return _with_properties(read_pptx(body), archive)
    if "xl" in folders:
        from research_engine.sources.readers.xlsx import read_xlsx

        return _with_properties(read_xlsx(body), archive)
    raise UnreadableError(UNSUPPORTED)


def xml_in(archive: zipfile.ZipFile, name: str) -> Any:
    return lxml.etree.fromstring(archive.read(name), lxml.etree.XMLParser(resolve_entities=False))


def _with_properties(extract: Extract, archive: zipfile.ZipFile) -> Extract:
    if "docProps/core.xml" not in archive.namelist():
        return extract
    core = xml_in(archive, "docProps/core.xml")
    title, creator, created = (
        "" if (value := core.findtext(f"{{*}}{name}", "")).lower() in _PLACEHOLDERS else value
        for name in ("title", "creator", "created")
    )
    return dataclasses.replace(
        extract,
        title=title or extract.title,
        authors=authors_in(creator),
        year=year_in(created) if creator else None,  # else it is the date of a template
    )

"""EPUB books: the chapters of the spine, in order. EbookLib is AGPL, so zipfile and lxml do the work."""

import posixpath
import re
from urllib.parse import unquote

from research_engine.core.decoding import decode
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Place
from research_engine.readers.extract import Extract, doi_in, joined, year_in
from research_engine.readers.file import File
from research_engine.readers.html import whole_page

_SELF_CLOSED = re.compile(r"<(title|script|style|a)\b([^<>]*)/>")  # XHTML may; HTML would read on


def read(file: File) -> Extract:
    archive = file.archive
    root = file.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = file.xml(root)
    files = {
        item.get("id"): posixpath.normpath(posixpath.join(posixpath.dirname(root), unquote(item.get("href"))))
        for item in book.iterfind(".//{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    spine = {
        files[key]: None for entry in book.iterfind(".//{*}itemref") if (key := entry.get("idref")) in files
    }
    if "META-INF/encryption.xml" in archive.namelist():
        locked = file.xml("META-INF/encryption.xml").iterfind(".//{*}CipherReference")
        if any(unquote(reference.get("URI")) in spine for reference in locked):
            raise UnreadableError("it is locked by DRM; use a copy without it")

    def page_of(name: str) -> str:
        def stylesheet(address: str) -> str:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(address.split("?")[0])))
            return sheets.get(path, "")

        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", decode(archive.read(name))[1])
        return whole_page(markup, file.notes, stylesheet)

    sheets = {name: decode(archive.read(name))[1] for name in archive.NameToInfo if name.endswith(".css")}
    chapters = [page for page in map(page_of, spine) if page.strip()]
    text, starts = joined(f"{chapter}\n" for chapter in chapters)

    def stated(name: str) -> list[str]:
        return [field.text for field in book.iterfind(f".//{{*}}metadata//{{*}}{name}") if field.text]

    return Extract(
        text,
        next(iter(stated("title")), ""),
        places=tuple(Place(s, _name(chapters[n], n + 1)) for n, s in enumerate(starts)),
        authors=tuple(stated("creator")),
        year=year_in(" ".join(stated("date"))),
        doi=doi_in(" ".join(stated("identifier"))),
    )


def _name(chapter: str, number: int) -> str:
    heading = re.search(r"^#+ (.{1,80})", chapter[:500], re.M)
    return heading[1] if heading else f"part {number}"

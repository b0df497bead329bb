"""Word documents, through mammoth's HTML."""

import io
import re
import zipfile
from typing import Any

import lxml.html
import mammoth

from research_engine.readers.docx_mending import GRAPHIC, Mender
from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.inline import write_looks
from research_engine.readers.links import write_links
from research_engine.readers.markup import blocks_of, head_tables, to_text
from research_engine.readers.office import with_properties
from research_engine.readers.paging import PAGE_BREAK, paged
from research_engine.readers.widgets import write_boxes

_STYLES = "p[style-name='Title'] => h1:fresh"
_DRAWN_BREAK = re.compile(rb"<w:lastRenderedPageBreak ?/>")
_TYPED_BREAK = re.compile(rb'<w:br w:type="page" ?/>')
_BREAK = f"<w:t>{PAGE_BREAK}</w:t>".encode()


def read(file: File) -> Extract:
    mender = Mender(file)
    mended, drawn = _mended(file, mender)
    html = mammoth.convert_to_html(mended, style_map=_STYLES, convert_image=lambda _: []).value
    body: Any = lxml.html.fragment_fromstring(html, create_parent="div")
    if file.links:
        write_links(body)
    _notes_beside_their_text(body)
    for listing in body.iter("ol"):  # its items hold Word's own numbers
        listing.tag = "ul"
    write_boxes(body)
    write_looks(body, file.notes)
    head_tables(body)
    written = re.sub(
        rf"{GRAPHIC}(\d+)", lambda found: mender.graphics[int(found[1])], to_text(blocks_of(body))
    )
    return with_properties(paged(written, drawn=drawn), file)


def _mended(file: File, mender: Mender) -> tuple[io.BytesIO, bool]:
    """And whether its page breaks are those that Word last drew, rather than the typed ones."""
    drawn = False
    with zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
        for name in file.archive.NameToInfo:
            if re.fullmatch(r"word/document\d*\.xml", name):
                drawn = bool(_DRAWN_BREAK.search(part := mender.mended(name)))
                part = (_DRAWN_BREAK if drawn else _TYPED_BREAK).sub(_BREAK, part)
            elif re.fullmatch(r"word/(?:foot|end)notes\.xml", name):
                part = mender.mended(name)
            else:
                part = b"" if "/media/" in name else file.archive.read(name)
            copy.writestr(name, part)
    return mended, drawn


def _notes_beside_their_text(body: Any) -> None:
    """A footnote follows the paragraph that refers to it, and so has its heading and its page."""
    notes = {note.get("id"): note for note in body.xpath(".//li[contains(@id, 'note-')]")}
    for link in reversed(body.xpath(".//sup/a[contains(@href, 'note-')]")):
        if (note := notes.pop(link.get("href")[1:], None)) is not None:
            for back in note.xpath(".//a[contains(@href, 'note-ref-')]"):
                back.drop_tree()
            paragraph = lxml.html.Element("p")
            paragraph.text = f"{link.text} "
            for part in list(note):  # with its markup, which says what is struck out or raised
                part.tag, part.tail = "span" if part.tag == "p" else part.tag, " "
                paragraph.append(part)
            note.drop_tree()
            next(above for above in link.iterancestors() if above.getparent() is body).addnext(paragraph)

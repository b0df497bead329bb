"""Word documents, through mammoth's HTML."""

import io
import re
import zipfile
from typing import Any

import lxml.html
import mammoth

from research_engine.sources.readers.extract import Extract, joined
from research_engine.sources.readers.markup import to_text
from research_engine.sources.readers.text import clean

_MARK = "\ue0ff"  # stands for a page break until the text is written
_STYLES = "p[style-name='Title'] => h1:fresh"
_DRAWN_BREAK = re.compile(rb"<w:lastRenderedPageBreak ?/>")
_TYPED_BREAK = re.compile(rb'<w:br w:type="page" ?/>')
PAGE_CHARS = 3500  # no more fit on a page


def read_docx(archive: zipfile.ZipFile) -> Extract:
    """Pages are those that Word last drew. Failing that, typed breaks count if no page could overflow."""
    marked, drawn = _with_page_marks(archive)
    html = mammoth.convert_to_html(marked, style_map=_STYLES, convert_image=lambda _: []).value
    body: Any = lxml.html.fragment_fromstring(html, create_parent="div")
    _notes_beside_their_text(body)
    written = clean(to_text(body, first_row_is_header=True))
    pages = re.sub(rf"^((?:#+|-) )?{_MARK}(?:\n\n)?", rf"{_MARK}\1", written, flags=re.M).split(_MARK)
    text, starts = joined(pages)
    known = drawn or max(map(len, pages)) <= PAGE_CHARS
    heading = re.match(r"#+ (.+)", text)
    return Extract(text, heading[1] if heading else "", starts if known else ())


def _with_page_marks(archive: zipfile.ZipFile) -> tuple[io.BytesIO, bool]:
    drawn = False
    with zipfile.ZipFile(marked := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            part = b"" if "/media/" in name else archive.read(name)
            if re.fullmatch(r"word/document\d*\.xml", name):
                drawn = bool(_DRAWN_BREAK.search(part))
                part = (_DRAWN_BREAK if drawn else _TYPED_BREAK).sub(f"<w:t>{_MARK}</w:t>".encode(), part)
            copy.writestr(name, part)
    return marked, drawn


def _notes_beside_their_text(body: Any) -> None:
    """A footnote follows the paragraph that refers to it, and so has its heading and its page."""
    notes = {note.get("id"): note for note in body.xpath(".//li[contains(@id, 'note-')]")}
    for link in reversed(body.xpath(".//sup/a[contains(@href, 'note-')]")):
        if (note := notes.pop(link.get("href")[1:], None)) is not None:
            for back in note.xpath(".//a[contains(@href, 'note-ref-')]"):
                back.drop_tree()
            paragraph = lxml.html.Element("p")
            paragraph.text = f"{link.text} {' '.join(part.text_content() for part in note)}"
            note.drop_tree()
            next(above for above in link.iterancestors() if above.getparent() is body).addnext(paragraph)

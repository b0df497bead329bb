"""Links as Markdown, for a report whose citations are to be followed. A source is read without them."""

import ctypes
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    from research_engine.readers.pdf_runs import Piece

NOTE_CHARS = 1000  # a longer target of a link within the page is a section, and no note
_WITHIN_THE_SITE = re.compile(r"/(?![^?#]*\.\w{2,4}(?:[?#]|$)).*")
_OPENS = "\ue0fc"
_FIRST_CLOSER = 0x100000  # one private character for each address, so that a PDF's layout is undisturbed
_MOST_ADDRESSES = 0xFFFE
_LINKED = re.compile(f"{_OPENS}([^{_OPENS}\U00100000-\U0010fffd]*)([\U00100000-\U0010fffd])")


def write_links(page: Any) -> None:
    """A link to a note within the page leads where the note does. One within its site cites nothing."""
    notes = {node.get("id"): node for node in page.xpath(".//*[@id]")}
    leads = {name: _address_in(notes.get(name)) for name in {href[1:] for href in page.xpath(".//a/@href")}}
    for listing in {notes[name].getparent() for name, address in leads.items() if address}:
        if listing.tag in ("ol", "ul"):  # it may have no heading to tell it from the prose
            listing.addprevious(heading := listing.makeelement("h2"))
            heading.text = "Footnotes"
    for link in page.xpath(".//a[@href][not(.//p or .//div or .//li)]"):
        href, words, around = link.get("href").strip(), link.text_content(), link.getparent()
        address = leads.get(href[1:]) if href.startswith("#") else href
        if not re.search(r"\w", words) and href.startswith("#"):  # the way back from a note
            link.clear(keep_tail=True)
        elif address and not _WITHIN_THE_SITE.fullmatch(address):
            link.clear(keep_tail=True)
            link.text = _markdown(words, address)
            if around.tag == "sup" or "super" in around.get("style", ""):
                around.tag = "span"
                around.attrib.clear()


def _address_in(note: Any) -> str | None:
    if note is None or len(note.text_content()) > NOTE_CHARS:
        return None
    hrefs = note.xpath(".//a/@href[not(starts-with(., '#'))]")
    return next((href for href in hrefs if not _WITHIN_THE_SITE.fullmatch(href)), None)


def _markdown(words: str, address: str) -> str:
    inner = " ".join(re.sub(r"([\[\]\\])", r"\\\1", words).split())
    escaped = re.sub(r"[\s<>|\\]", lambda sign: quote(sign[0]), address)
    return f"{' ' * words[:1].isspace()}[{inner}](<{escaped}>){' ' * words[-1:].isspace()}"


class PdfLinks:
    """A link is a rectangle on the page, and its words are those that stand within it."""

    def __init__(self) -> None:
        self._addresses: dict[str, int] = {}

    def marked(self, pdf: Any, page: Any, pieces: Iterable["Piece"]) -> Iterator["Piece"]:
        boxes = list(_boxes(pdf, page))

        def address_of(piece: "Piece") -> str:
            x, y = (piece[2].left + piece[2].right) / 2, 0.3 * piece[2].size - piece[2].y
            return next(
                (to for to, (left, low, right, top) in boxes if left < x < right and low < y < top), ""
            )

        for address, group in itertools.groupby(pieces, address_of):
            words = list(group)
            if address and len(self._addresses) < _MOST_ADDRESSES:
                closer = chr(_FIRST_CLOSER + self._addresses.setdefault(address, len(self._addresses)))
                turn, _, first = words[0]
                words[0] = turn, True, dataclasses.replace(first, text=_OPENS + first.text)
                words[-1][2].text += closer
            yield from words

    def written(self, text: str) -> str:
        addresses = list(self._addresses)

        def link(found: re.Match[str]) -> str:
            address = "".join(addresses[ord(found[2]) - _FIRST_CLOSER :][:1])
            above, gap, words = found[1].rpartition("\n")
            words, after = (bare := words.rstrip(".,;:)")), words[len(bare) :]
            before = "(" * words.startswith("(")
            return f"{above}{gap}{before}{_markdown(words.removeprefix('('), address)}{after}"

        return _LINKED.sub(link, text).replace(_OPENS, "")


def _boxes(pdf: Any, page: Any) -> Iterator[tuple[str, tuple[float, float, float, float]]]:
    import pypdfium2.raw as pdfium

    position, link, box = ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page.raw, position, link):
        if action := pdfium.FPDFLink_GetAction(link):
            size = pdfium.FPDFAction_GetURIPath(pdf.raw, action, None, 0)
            pdfium.FPDFAction_GetURIPath(pdf.raw, action, address := ctypes.create_string_buffer(size), size)
            if address.value and pdfium.FPDFLink_GetAnnotRect(link, box):
                low, top = sorted((box.bottom, box.top))
                yield address.value.decode(errors="replace"), (box.left, low, box.right, top)

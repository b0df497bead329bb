"""A PDF's links as Markdown, for a report whose citations are to be followed."""

import ctypes
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pypdfium2.raw as pdfium

from research_engine.readers.links import as_markdown
from research_engine.readers.pdf_runs import Piece

_OPENS = "\ue0fc"
_FIRST_CLOSER = 0x100000  # one private character for each address, so that a PDF's layout is undisturbed
_MOST_ADDRESSES = 0xFFFE
_LINKED = re.compile(f"{_OPENS}([^{_OPENS}\U00100000-\U0010fffd]*)([\U00100000-\U0010fffd])")


class PdfLinks:
    """A link is a rectangle on the page, and its words are those that stand within it."""

    def __init__(self) -> None:
        self._addresses: dict[str, int] = {}

    def marked(self, pdf: Any, page: Any, pieces: Iterable[Piece]) -> Iterator[Piece]:
        boxes = list(_boxes(pdf, page))

        def address_of(piece: Piece) -> str:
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
            return f"{above}{gap}{before}{as_markdown(words.removeprefix('('), address)}{after}"

        return _LINKED.sub(link, text).replace(_OPENS, "")


def _boxes(pdf: Any, page: Any) -> Iterator[tuple[str, tuple[float, float, float, float]]]:
    position, link, box = ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page.raw, position, link):
        if action := pdfium.FPDFLink_GetAction(link):
            size = pdfium.FPDFAction_GetURIPath(pdf.raw, action, None, 0)
            pdfium.FPDFAction_GetURIPath(pdf.raw, action, address := ctypes.create_string_buffer(size), size)
            if address.value and pdfium.FPDFLink_GetAnnotRect(link, box):
                low, top = sorted((box.bottom, box.top))
                yield address.value.decode(errors="replace"), (box.left, low, box.right, top)

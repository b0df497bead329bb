"""A PDF page's words with their positions, from PDFium, joined into runs."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw as pdfium

from research_engine.sources.readers.markup import SUPERSCRIPT
from research_engine.sources.readers.text import clean

# PDFium writes a hyphen at the end of a line as one of two marks. Digits stand apart, as they may be raised.
_PIECE = re.compile(r"[-−]?\d+|[^\s\d\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_MARKER = re.compile(r"[•▪◦‣●–*\uf0b7\uf0a7-]|\(?\w{1,2}[.)]|\d+(?:\.\d+)*")
CELL_GAP = 0.9  # in font sizes; a wider gap parts columns or cells


@dataclass(slots=True)
class Run:
    """Words that follow each other on one line. `y` is the baseline, and grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool = False


def runs_of(textpage: Any) -> list[Run]:
    """In the frame in which most of the text is upright. What stands across it, like a stamp, comes last."""
    runs: list[tuple[int, Run]] = []
    for turn, spaced, piece in _pieces(textpage):
        if not (runs and runs[-1][0] == turn and _extend(runs[-1][1], piece, spaced)):
            runs.append((turn, piece))
    letters: Counter[int] = Counter()
    for turn, run in runs:
        run.text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), clean(run.text))
        letters[turn] += len(run.text)
    main = max(letters, key=letters.__getitem__, default=0)
    upright = [run for turn, run in runs if turn == main and run.text]
    if across := " ".join(run.text for turn, run in runs if turn != main):
        last = max(upright, key=lambda run: run.y, default=Run("", 0, 0, 0, 1))
        upright.append(Run(across, last.left, last.left + 1, last.y + 4 * last.size, last.size / 2))
    return upright


def _extend(run: Run, piece: Run, spaced: bool) -> bool:
    size, gap, rise = max(run.size, piece.size), piece.left - run.right, run.y - piece.y
    widest = 3 if len(run.text) < 8 and _MARKER.fullmatch(run.text) and not run.text.isdigit() else CELL_GAP
    if abs(rise) > 0.7 * size or not -0.7 * size < gap < widest * size:
        return False
    if rise > 0.2 * size and piece.text[-1].isdigit():  # or 10² would become 102
        piece.text, spaced = piece.text.translate(SUPERSCRIPT), gap > 0.25 * size
    elif rise < -0.2 * size and run.text.isdigit():  # a footnote's own number
        run.text, run.y, run.size = run.text.translate(SUPERSCRIPT), piece.y, piece.size
    elif len(piece.text) > 1 and (piece.size > run.size or len(run.text) == 1):  # a drop cap sets no size
        run.y, run.size = piece.y, piece.size
    run.bold &= piece.bold
    run.text += " " * (spaced or gap > 0.3 * size) + piece.text
    run.right = piece.right
    return True


def _spans(handle: Any, text: str) -> Iterator[tuple[int, int]]:
    """A number is parted where its digits change in height, as those of 10² do, or stand far apart."""
    box = pdfium.FS_RECTF()

    def edges(at: int) -> tuple[float, float, float, float]:
        pdfium.FPDFText_GetLooseCharBox(handle, at, box)
        return box.top, box.bottom, box.left, box.right

    def in_line(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
        """Across the page or up it."""
        return any(abs(one[i] - other[i]) + abs(one[i + 1] - other[i + 1]) < 1.5 for i in (0, 2))

    def is_one(first: int, last: int) -> bool:
        one, other = edges(first), edges(last)
        narrow, tall = sorted((abs(other[0] - other[1]), abs(other[2] - other[3])))
        distance = math.hypot(one[0] - other[0], one[3] - other[3])
        return in_line(one, other) and distance <= (last - first) * narrow + tall

    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        if end - start > 1 and text[end - 1].isdecimal() and not is_one(start, end - 1):
            for parting in [at for at in range(start + 1, end) if not is_one(at - 1, at)]:
                yield start, parting
                start = parting
        yield start, end


def _pieces(textpage: Any) -> Iterator[tuple[int, bool, Run]]:
    """Each with its quarter turns, and whether white space stands before it."""
    handle, count = textpage.raw, textpage.count_chars()
    text = textpage.get_text_range(errors="surrogatepass")
    if len(text) != count:  # offsets would not be character numbers
        text = "".join(chr(min(pdfium.FPDFText_GetUnicode(handle, i), 0x10FFFF)) for i in range(count))
    first, last, matrix = pdfium.FS_RECTF(), pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(128)
    for start, end in _spans(handle, text):
        pdfium.FPDFText_GetLooseCharBox(handle, start, first)
        pdfium.FPDFText_GetLooseCharBox(handle, end - 1, last)
        pdfium.FPDFText_GetCharOrigin(handle, start, x, y)
        pdfium.FPDFText_GetMatrix(handle, start, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(handle, start)) * math.hypot(matrix.c, matrix.d)
        turn = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
        if turn % 2:
            low, high, baseline = min(first.bottom, last.bottom), max(first.top, last.top), x.value
        else:
            low, high, baseline = min(first.left, last.left), max(first.right, last.right), -y.value
        if turn > 1:
            low, high, baseline = -high, -low, -baseline
        word = text[start : end - 1] + "-" if text[end - 1] in "\x02\ufffe" else text[start:end]
        if not word.isascii():  # join surrogate pairs, and drop lone ones
            word = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        pdfium.FPDFText_GetFontInfo(handle, start, font, len(font), None)
        bold = b"Bold" in font.value or b"BX" in font.value  # the latter in TeX's fonts
        if word:
            yield turn, text[start - 1 : start].isspace(), Run(word, low, high, baseline, size or 1, bold)

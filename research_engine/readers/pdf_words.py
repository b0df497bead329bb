"""A PDF page's words with their positions, from PDFium, joined into runs."""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pypdfium2.raw as pdfium

from research_engine.readers.looks import STRUCK, SUPERSCRIPT, from_symbol_font, shown
from research_engine.readers.pdf_glyphs import JOINED, Glyphs
from research_engine.readers.pdf_runs import Piece, Run, Stroke
from research_engine.readers.pdf_stacks import printed_once, with_fractions, without_ruby
from research_engine.readers.text import clean

# PDFium writes a hyphen at the end of a line as one of two marks. Digits stand apart, as they may be raised.
_PIECE = re.compile(r"[-−]?\d+|[^\s\d\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_MARKER = re.compile(r"[•▪◦‣●–*\uf0b7\uf0a7-]|\(?\w{1,2}[.)]|\d+(?:\.\d+)*")
_GONE = "\ue0fb"  # stands for a struck character, so that it leaves no gap in its line
ASKEW = -1  # in place of a number of quarter turns
WATERMARK_SIZE = 2.5  # of the words that it lies over
MOST_STROKES = 20_000  # of a page; for each, PDFium looks through all of its letters
LONGEST_RUN = 10_000  # characters, which no line has; a run is copied each time that it grows
CELL_GAP = 0.9  # in font sizes; a wider gap parts columns or cells


def runs_of(
    textpage: Any,
    strokes: Sequence[Stroke],
    notes: set[str],
    marked: Callable[[Iterable[Piece]], Iterable[Piece]] = iter,
) -> list[Run]:
    """First the frame in which most of the text is upright, with any stamp across it; then the others."""
    runs: list[tuple[int, Run]] = []
    if len(strokes) > MOST_STROKES:
        notes.add(
            f"a page has more than {MOST_STROKES:,} lines drawn on it, so struck-out text may have been kept"
        )
    strokes = strokes[-MOST_STROKES:]
    pieces = with_fractions(without_ruby(list(printed_once(_pieces(textpage, strokes)))), strokes)
    for turn, spaced, piece in marked(pieces):
        if not (runs and runs[-1][0] == turn and _extend(runs[-1][1], piece, spaced)):
            runs.append((turn, piece))
    letters: Counter[int] = Counter()
    for turn, run in runs:
        if _GONE in run.text:
            run.text = " ".join(run.text.replace(_GONE, "").split())
            notes.add(STRUCK)
        run.text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), clean(run.text))
        letters[turn] += len(run.text)
    main = max(letters, key=lambda turn: (turn != ASKEW, letters[turn]), default=0)
    upright = [run for turn, run in runs if turn == main and run.text]
    marks = _watermarks(upright)
    upright = [run for run in upright if id(run) not in marks]
    apart = [run for turn, run in runs if run.text and (turn != main or id(run) in marks)]
    frames = {
        turn for turn in letters.keys() - {main, ASKEW} if _is_a_text([r for r in apart if r.turn == turn])
    }
    if across := " ".join(run.text for run in apart if run.turn not in frames):
        last = max(upright, key=lambda run: run.y, default=Run("", 0, 0, 0, 1))
        upright.append(
            Run(across, last.left, last.left + 1, last.y + 4 * last.size, last.size / 2, turn=main)
        )
    return upright + [run for run in apart if run.turn in frames]


def _is_a_text(runs: list[Run]) -> bool:
    """A table or a paragraph, as opposed to a stamp or the labels of a chart."""
    lines = Counter(round(run.y) for run in runs)
    return sum(count > 1 for count in lines.values()) >= 3 or sum(len(run.text) > 40 for run in runs) >= 2


def _watermarks(runs: list[Run]) -> set[int]:
    """The ids of large words that lie over others."""
    usual = sorted(run.size for run in runs)[len(runs) // 2] if runs else 0

    def covers(large: Run, run: Run) -> bool:
        shared = min(large.right, run.right) - max(large.left, run.left)
        return run.size < large.size / 2 and shared > 3 * run.size and 0 < large.y - run.y < 0.6 * large.size

    large = [run for run in runs if run.size >= WATERMARK_SIZE * usual and len(run.text) > 2]
    return {id(mark) for mark in large[:20] if any(covers(mark, run) for run in runs)}


def _without_struck(handle: Any, text: str, strokes: Sequence[Stroke]) -> str:
    """A stroke counts if it runs through letters from end to end. A table's rule reaches further."""
    characters, box = list(text), pdfium.FS_RECTF()
    x, y = ctypes.c_double(), ctypes.c_double()

    def is_crossed(at: int, left: float, right: float, height: float) -> bool:
        pdfium.FPDFText_GetLooseCharBox(handle, at, box)
        pdfium.FPDFText_GetCharOrigin(handle, at, x, y)
        within = left < (box.left + box.right) / 2 < right
        return bool(within and 0.12 < (height - y.value) / max(box.top - box.bottom, 0.1) < 0.48)

    for left, right, height in strokes:
        first = pdfium.FPDFText_GetCharIndexAtPos(handle, left + 2, height, 8, 2)
        last = pdfium.FPDFText_GetCharIndexAtPos(handle, right - 2, height, 8, 2) if first >= 0 else -1
        if not 0 <= first <= last < first + 400:
            continue
        crossed, width = [], 0.0
        for at in range(max(0, first - 1), min(len(text), last + 2)):
            if not text[at].isspace() and is_crossed(at, left, right, height):
                crossed.append(at)
                width += box.right - box.left
        for at in crossed if width > (right - left) / 2 else ():
            characters[at] = _GONE
    return "".join(characters)


def _extend(run: Run, piece: Run, spaced: bool) -> bool:
    size, gap, rise = max(run.size, piece.size), piece.left - run.right, run.y - piece.y
    widest = 3 if len(run.text) < 8 and _MARKER.fullmatch(run.text) and not run.text.isdigit() else CELL_GAP
    if abs(rise) > 0.7 * size or not -0.7 * size < gap < widest * size or len(run.text) > LONGEST_RUN:
        return False
    smaller = piece.size < 0.95 * run.size
    # A raised figure stays raised, or 10² would become 102.
    if rise > 0.2 * size and piece.text[-1].isdigit() and (smaller or gap < 0.25 * size):
        piece.text, spaced = piece.text.translate(SUPERSCRIPT), gap > 0.25 * size
    elif rise > 0.2 * size and run.text.endswith("10") and piece.text in ("-", "−", "–"):
        piece.text = "⁻"
    elif smaller and not spaced and run.text[-1].isdigit() and abs(rise) > 0.1 * size:
        piece.text = shown("raised" if rise > 0 else "lowered", piece.text, run.text, set())
    elif rise < -0.2 * size and run.text.isdigit():  # a footnote's own number
        run.text, run.y, run.size = run.text.translate(SUPERSCRIPT), piece.y, piece.size
    elif len(piece.text) > 1 and (piece.size > run.size or len(run.text) == 1):  # a drop cap sets no size
        run.y, run.size = piece.y, piece.size
    run.bold &= piece.bold
    run.italic &= piece.italic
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


def _pieces(textpage: Any, strokes: Sequence[Stroke]) -> Iterator[Piece]:
    handle, count = textpage.raw, textpage.count_chars()
    text = textpage.get_text_range(errors="surrogatepass")
    if len(text) != count:  # offsets would not be character numbers
        text = "".join(chr(min(pdfium.FPDFText_GetUnicode(handle, i), 0x10FFFF)) for i in range(count))
    text = (glyphs := Glyphs(handle, text)).with_accents()
    text = _without_struck(handle, text, strokes) if strokes else text
    first, last, matrix = pdfium.FS_RECTF(), pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    font = ctypes.create_string_buffer(128)
    for begin, end in _spans(handle, text):
        start, spaced = end - len(text[begin:end].lstrip(JOINED) or JOINED), text[begin - 1 : begin].isspace()
        pdfium.FPDFText_GetLooseCharBox(handle, start, first)
        pdfium.FPDFText_GetLooseCharBox(handle, end - 1, last)
        pdfium.FPDFText_GetCharOrigin(handle, start, x, y)
        pdfium.FPDFText_GetMatrix(handle, start, matrix)
        size = abs(pdfium.FPDFText_GetFontSize(handle, start)) * math.hypot(matrix.c, matrix.d)
        quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        turn = round(quarters) % 4
        if not turn and glyphs.runs_down(start, end - 1):
            turn, spaced, x.value = 3, False, glyphs.box(start)[0] / 2 + glyphs.box(end - 1)[0] / 2 - size / 3
        if turn % 2:
            low, high, baseline = min(first.bottom, last.bottom), max(first.top, last.top), x.value
        else:
            low, high, baseline = min(first.left, last.left), max(first.right, last.right), -y.value
        if turn > 1:
            low, high, baseline = -high, -low, -baseline
        word = text[start : end - 1] + "-" if text[end - 1] in "\x02\ufffe" else text[start:end]
        if not word.isascii():  # join surrogate pairs, and drop lone ones
            word = word.replace(JOINED, "").encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        pdfium.FPDFText_GetFontInfo(handle, start, font, len(font), None)
        if b"Symbol" in font.value:
            word = re.sub("[\uf020-\uf0ff]+", lambda signs: from_symbol_font(signs[0]), word)
        bold = b"Bold" in font.value or b"BX" in font.value  # the latter in TeX's fonts
        italic = b"Italic" in font.value or b"Oblique" in font.value
        if word:
            turn = ASKEW if abs(quarters - round(quarters)) > 0.12 else turn
            yield turn, spaced, Run(word, low, high, baseline, size or 1, bold, italic, turn)

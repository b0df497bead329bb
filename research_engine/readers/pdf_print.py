"""A PDF's pages as they were printed, with where each word stands."""

import io
import re
from collections.abc import Callable, Sequence
from typing import Any

import pypdfium2

from research_engine.core.errors import UnreadableError
from research_engine.core.records import PrintedPage
from research_engine.readers.pdf import opened

LONGER_SIDE = 1800  # pixels


def print_pages(
    body: bytes, numbers: Sequence[int], password: str | None, alive: Callable[[], None]
) -> list[PrintedPage]:
    pages = []
    try:
        with opened(body, password) as pdf:
            for number in (number for number in numbers if number <= len(pdf)):
                pages.append(_printed(pdf[number - 1], number))
                alive()
    except Exception:  # noqa: BLE001 - a page of no size or no end makes PDFium or Pillow raise anything
        raise UnreadableError("its pages cannot be drawn") from None
    return pages


def _printed(page: Any, number: int) -> PrintedPage:
    bitmap, letters = page.render(scale=LONGER_SIDE / max(page.get_size())), page.get_textpage()
    bitmap.to_pil().save(picture := io.BytesIO(), "WEBP", quality=70, method=1)
    place, words = bitmap.get_posconv(page).to_bitmap, []
    codes = (pypdfium2.raw.FPDFText_GetUnicode(letters, at) for at in range(letters.count_chars()))
    text = "".join(chr(code) if 0 < code < 0xD800 or 0xDFFF < code < 0x110000 else " " for code in codes)
    for word in re.finditer(r"[\u3000-\u9fff]|[^\s\x02\ufffe\u3000-\u9fff]+", text):
        boxes = (letters.get_charbox(at, loose=True) for at in (word.start(), word.end() - 1))
        xs, ys = zip(*(place(*corner) for box in boxes for corner in (box[:2], box[2:])), strict=True)
        words.append((word[0], min(xs), min(ys), max(xs), max(ys)))
    return PrintedPage(number, bitmap.width, bitmap.height, words, picture.getvalue())

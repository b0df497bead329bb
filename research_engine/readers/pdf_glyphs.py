"""What only the places of a PDF's single characters show: loose accents, and lines that run down the page."""

import functools
import itertools
import re
import unicodedata
from typing import Any

import pypdfium2.raw as pdfium

JOINED = "\ue0fd"  # stands where an accent stood, so that each character keeps its number
CJK = "\u3000-\u30ff\u3400-\u9fff\ufe10-\ufe4f\uff00-\uffef"
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{re.escape(''.join(_ACCENTS))}]")
_PAIR = re.compile(rf"[{CJK}](?=(\s{{0,3}})[{CJK}])")
STACKED_PAIRS = 20  # more than the single characters in a table's column make

Box = tuple[float, float, float, float]  # its centre's x and y, its width and its height


class Glyphs:
    def __init__(self, handle: Any, text: str) -> None:
        self._handle, self._text = handle, text
        self.box = functools.cache(self._box)
        pairs = [self._is_stacked(found.start(), found.end(1)) for found in _PAIR.finditer(text)]
        self._has_columns = sum(pairs) >= STACKED_PAIRS or 2 * sum(pairs) > max(len(pairs), 4)

    def _box(self, at: int) -> Box:
        pdfium.FPDFText_GetLooseCharBox(self._handle, at, box := pdfium.FS_RECTF())
        return (
            (box.left + box.right) / 2,
            (box.top + box.bottom) / 2,
            box.right - box.left,
            box.top - box.bottom,
        )

    def _beside(self, at: int, step: int) -> int | None:
        """The nearest character, past the spaces and line ends that PDFium makes up."""
        near = itertools.islice(range(at + step, len(self._text) if step > 0 else -1, step), 4)
        return next((other for other in near if not self._text[other].isspace()), None)

    def with_accents(self) -> str:
        """TeX draws an accent as a character of its own, over or under its letter."""
        characters = list(self._text)
        for at in (found.start() for found in _ACCENT.finditer(self._text)):
            for other in (self._beside(at, 1), self._beside(at, -1)):
                if other is None:
                    continue
                (x, y, _, _), (own_x, own_y, width, height) = self.box(at), self.box(other)
                letter = characters[other].replace("ı", "i") + _ACCENTS[self._text[at]]
                letter = unicodedata.normalize("NFC", letter)
                if len(letter) == 1 and abs(x - own_x) < width / 2 and abs(y - own_y) < height / 2:
                    first, last = sorted((at, other))
                    characters[first : last + 1] = JOINED * (last + 1 - first)
                    characters[other] = letter
                    break
        return "".join(characters)

    def runs_down(self, first: int, last: int) -> bool:
        """Whether upright characters stand one below the other, as in vertical Japanese."""
        if not self._has_columns:
            return False
        if last > first and (self._is_stacked(first, first + 1) or not self._text[first].isdigit()):
            return self._is_stacked(first, first + 1)
        before, after = self._beside(first, -1), self._beside(last, 1)
        return (before is not None and self._is_stacked(before, first)) or (
            after is not None and self._is_stacked(last, after)
        )

    def _is_stacked(self, upper: int, lower: int) -> bool:
        (x, y, width, height), (next_x, next_y, next_width, _) = self.box(upper), self.box(lower)
        size = max(width, next_width, height / 1.5)
        return abs(x - next_x) < 0.6 * size and 0.3 * size < y - next_y < 1.7 * size

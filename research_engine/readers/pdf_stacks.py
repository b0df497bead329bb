"""Words of a PDF that stand on top of each other: overprints, stacked fractions and ruby."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence

from research_engine.readers.looks import SUPERSCRIPT
from research_engine.readers.pdf_glyphs import CJK
from research_engine.readers.pdf_runs import Piece, Run, Stroke

SAME_PLACE = 0.15  # in font sizes
LONGEST_BAR = 200  # points
MOST_PARTS = 16  # words of a fraction
MOST_NEAR = 300  # words that one is compared with
RUBY_SIZE = 0.65  # of its word's
_SIMPLE = re.compile(r"\w{1,4}")
_KANA = re.compile("[\u3041-\u30ff ]+")
_WIDE = re.compile(f"[{CJK}]")


def printed_once(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A word is printed again a hair's breadth away to look bold, or to cast a shadow."""
    seen: dict[tuple[int, str, float], list[tuple[float, float]]] = {}
    for piece in pieces:
        turn, _, word = piece
        near = min(SAME_PLACE * word.size, 4)
        others = seen.get((turn, word.text, word.left // 8), [])[-MOST_NEAR:]
        if not any(abs(left - word.left) < near > abs(y - word.y) for left, y in others):
            for strip in {(word.left - near) // 8, (word.left + near) // 8}:
                seen.setdefault((turn, word.text, strip), []).append((word.left, word.y))
            yield piece


def without_ruby(pieces: list[Piece]) -> list[Piece]:
    """A reading is small kana close above its word."""
    words = sorted((word for _, _, word in pieces if _WIDE.search(word.text)), key=lambda word: word.y)
    heights = [word.y for word in words]

    def is_ruby(reading: Run) -> bool:
        start, end = (bisect.bisect(heights, reading.y + lines * reading.size) for lines in (0, 2.6))
        return any(
            reading.size < RUBY_SIZE * word.size and word.left < reading.right and reading.left < word.right
            for word in words[start:end][:MOST_NEAR]
        )

    return [piece for piece in pieces if not (words and _KANA.fullmatch(piece[2].text) and is_ruby(piece[2]))]


def with_fractions(pieces: list[Piece], strokes: Sequence[Stroke]) -> list[Piece]:
    """A fraction is one word, such as 3/4, on the line in which it stands."""
    words = sorted((word for turn, _, word in pieces if not turn), key=lambda word: word.y) if strokes else []
    heights = [word.y for word in words]
    made, gone = set[int](), set[int]()  # the ids of the words that became fractions, and of their rest

    def within(low: float, high: float) -> list[Run]:
        start = bisect.bisect(heights, low)
        found = words[start : min(bisect.bisect(heights, high), start + MOST_NEAR)]
        return [word for word in found if id(word) not in gone]

    for left, right, height in sorted(s for s in strokes if words and s[1] - s[0] < LONGEST_BAR):
        size = words[min(bisect.bisect(heights, -height), len(words) - 1)].size
        if not within(-height, 0.45 * size - height):
            continue
        near = within(-height - 1.3 * size, 1.4 * size - height)
        parts = [word for word in near if left - 1 < word.left and word.right < right + 1]
        above, below = [w for w in parts if w.y < -height], [w for w in parts if w.y > -height]
        others = [word for word in near if word.right <= left + 1] or [w for w in near if w.left >= right - 1]
        if not (others and _fill(above, below, left, right)):
            continue
        beside = [
            word for word in near if left - size < word.right <= left or right <= word.left < right + size
        ]
        if len(parts) > MOST_PARTS or any(
            abs(w.y - term[0].y) < 0.5 for w in beside for term in (above, below)
        ):
            continue  # lines of prose, of which one is underlined
        line = min(others, key=lambda word: (abs(word.left + word.right - left - right), -word.size))
        in_a_sentence = min(abs(left - line.right), abs(line.left - right)) < 2 * line.size
        if not (in_a_sentence or all(_SIMPLE.fullmatch(_term(term)) for term in (above, below))):
            continue  # a table's rule, between two of its cells
        # A column's sum stands under a rule too, but on a line of its own.
        if -height < line.y < min(0.45 * line.size - height, min(word.y for word in below) - 0.15 * size):
            text = f"{_term(above)}/{_term(below)}"
            gone.update(id(word) for word in parts if word is not above[0])
            made.add(id(first := above[0]))
            first.text, first.left, first.right, first.y, first.size = text, left, right, line.y, line.size
    return [(turn, spaced or id(word) in made, word) for turn, spaced, word in pieces if id(word) not in gone]


def _fill(above: list[Run], below: list[Run], left: float, right: float) -> bool:
    """Both terms are centred on the bar, which is about as long as the longer."""
    if not (above and below):
        return False
    ends = [(min(word.left for word in term), max(word.right for word in term)) for term in (above, below)]
    centred = all(abs(start + end - left - right) < 0.6 * above[0].size for start, end in ends)
    return centred and right - left - max(end - start for start, end in ends) < 1.2 * above[0].size


def _term(words: list[Run]) -> str:
    text, last, baseline = "", words[0], max(words, key=lambda word: word.size).y
    for word in sorted(words, key=lambda word: word.left):
        raised = baseline - word.y > 0.2 * word.size
        text += " " * (bool(text) and word.left - last.right > 0.15 * word.size)
        text, last = text + (word.text.translate(SUPERSCRIPT) if raised else word.text), word
    return text if re.fullmatch(r"[\w.,]+", text) else f"({text})"

"""Where a quote stands on its printed page."""

import bisect
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from research_engine.core.records import Word

Box = tuple[int, int, int, int]  # left, top, right, bottom
LEAST_RUN = 8  # letters that must match in a row, where the whole does not
MOST_PLACES = 16  # that are tried for those letters, so that a page of repeats costs no more than another
LEAST_SHARE = 0.3  # of the quote; the rest may be on the next page


def marks(quote: str, words: Sequence[Word]) -> list[Box]:
    """A box for each line of it. A table's cells may be drawn in any order, so rows are tried too."""
    wanted = _letters(quote)[:1500]
    by_row = sorted(words, key=lambda w: (round((w[2] + w[4]) / 2 / max(w[4] - w[2], 1)), w[1]))
    orders = [(order, "".join(_letters(word[0]) for word in order)) for order in (words, by_row)]
    for order, text in orders:
        if wanted and (at := text.find(wanted)) >= 0:
            return _lines(order, [(at, len(wanted))])
    spans = _shared(orders[0][1], wanted)
    return _lines(words, spans) if sum(size for _, size in spans) >= LEAST_SHARE * len(wanted) else []


def _shared(page: str, wanted: str) -> list[tuple[int, int]]:
    """Where on the page the longest runs that both have in the same order start, and their sizes."""
    places = defaultdict[str, list[int]](list)
    for at in range(len(page) - LEAST_RUN + 1):
        places[page[at : at + LEAST_RUN]].append(at)
    runs, sizes = list[tuple[int, int, int]](), dict[int, int]()
    for start in reversed(range(len(wanted) - LEAST_RUN + 1)):
        found = places[wanted[start : start + LEAST_RUN]][:MOST_PLACES]
        sizes = {at: sizes.get(at + 1, LEAST_RUN - 1) + 1 for at in found}
        runs += ((size, start, at) for at, size in sizes.items())
    kept: list[tuple[int, int, int]] = []
    for size, start, at in sorted(runs, reverse=True):
        if all(min(s - start, a - at) >= size or min(start - s, at - a) >= n for n, s, a in kept):
            kept.append((size, start, at))
    return sorted((at, size) for size, _, at in kept)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def _lines(words: Sequence[Word], spans: Sequence[tuple[int, int]]) -> list[Box]:
    ends = list(itertools.accumulate(len(_letters(word[0])) for word in words))
    lines: list[Box] = []
    for start, size in spans:
        for _, left, top, right, bottom in words[
            bisect.bisect_right(ends, start) : bisect.bisect_left(ends, start + size) + 1
        ]:
            if lines and lines[-1][1] < (top + bottom) / 2 < lines[-1][3] and left >= lines[-1][0]:
                lines[-1] = (
                    lines[-1][0],
                    min(top, lines[-1][1]),
                    max(right, lines[-1][2]),
                    max(bottom, lines[-1][3]),
                )
            else:
                lines.append((left, top, right, bottom))
    return lines

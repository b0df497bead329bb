"""A PDF's rows as headings, paragraphs, items and tables."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from research_engine.readers.pdf_cells import Rules
from research_engine.readers.pdf_layout import Column, Row, size_of, text_of
from research_engine.readers.pdf_tables import Tables, stretches
from research_engine.readers.text import REFERENCES

_BULLET = re.compile(r"^(?:[•▪◦‣●\uf0b7\uf0a7]\s*|[-–] )")
_CLAUSE = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})+\.?|\d{1,2}\.|\([a-z]{1,3}\)) [A-Z]")
_ENDS = re.compile(r"""[.!?:。！？]["”’)\]]*[⁰¹²³⁴-⁹]*$""")
_WIDE = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")
_SUBHEADING = re.compile(r"[A-Z][\w&,'’-]*(?: [\w&,'’-]+){0,6}")
_CAPTION = re.compile(
    r"(?![a-z])(?i:fig(?:ur[ea])?|tab(?:le|leau|elle|la)?|abb(?:ildung)?|chart|plate|photo|[图図表])"
    r"\.? ?[A-Z]?[\dIVX]++(?:[.-]\d+)?+[a-z]?"
    r"(?: ?[.:—–|]| [A-Z\u3040-\u9fff])"
)
FIGURE_BLOCKS = 30
SHORT_LINE = 0.7  # of the column's width; such a line ends a paragraph
HEADING_SIZE = 1.15  # of the body's
NOTE_SIZE = 0.88


@dataclass
class Block:
    kind: Literal["prose", "heading", "table", "note"]
    text: str
    size: float = 0.0


class Blocks:
    def __init__(self, body_size: float, text: Iterable[str]) -> None:
        self._body = body_size
        self._tables = Tables()
        self._words = {word for line in text for word in re.findall(r"\w+(?:-\w+)?", line.lower())}

    def of_page(self, columns: Sequence[Column], rules: Rules) -> list[Block]:
        """Footnotes stand before the last paragraph, so that they cut no sentence that runs on."""
        blocks: list[Block] = []
        notes: list[Block] = []
        for column in columns:
            found = list(self._of_column(column, Rules(()) if column[0][0].turn else rules))
            own = []
            while len(found) > 1 and found[-1].kind == "prose" and found[-1].size < NOTE_SIZE * self._body:
                own.append(Block("note", found.pop().text))
            notes += reversed(own)
            if blocks and found and (glue := self.run_on(blocks[-1], found[0])) is not None:
                blocks[-1].text = glue + found.pop(0).text
            blocks += found
        blocks = self._around_figures(blocks)
        unfinished = bool(blocks) and blocks[-1].kind == "prose" and not _ENDS.search(blocks[-1].text)
        return [*blocks[:-1], *notes, blocks[-1]] if unfinished else blocks + notes

    def _around_figures(self, blocks: list[Block]) -> list[Block]:
        """A figure or a table that cuts a sentence follows its paragraph."""
        whole: list[Block] = []
        for block in blocks:
            at = len(whole) - self._figure(whole[: -FIGURE_BLOCKS - 1 : -1]) - 1
            if 0 <= at < len(whole) - 1 and (glue := self._resumed(whole[at], block)) is not None:
                whole[at].text = glue + block.text
            else:
                whole.append(block)
        return whole

    def turn_the_page(self, page: list[Block], following: list[Block]) -> None:
        """Figures at the foot of one page or the head of the next make way for a sentence that runs on."""
        foot, head = self._figure(page[::-1]), self._figure(following)
        if foot < len(page) and head < len(following) and self._resumed(page[-foot - 1], following[head]):
            page.append(page.pop(-foot - 1))
            following.insert(0, following.pop(head))

    def _figure(self, blocks: Sequence[Block]) -> int:
        """How many of the first blocks are a caption, with the table or the small labels that go with it."""
        parts = list(itertools.takewhile(self._is_set_apart, blocks[:FIGURE_BLOCKS]))
        return len(parts) * any(_CAPTION.match(block.text) for block in parts)

    def _is_set_apart(self, block: Block) -> bool:
        return block.kind == "table" or block.size < self._body - 0.5 or bool(_CAPTION.match(block.text))

    def _resumed(self, one: Block, other: Block) -> str | None:
        is_text = len(one.text) > 40 and not self._is_set_apart(other) and abs(one.size - other.size) < 0.5
        return self.run_on(one, other) if is_text else None

    def of_text(self, text: str) -> list[Block]:
        """From lines without positions, with an empty one between paragraphs."""
        parts = re.split(r"\n\s*\n(?![a-z])", text.strip())
        paragraphs = (self._joined(part.split("\n")) for part in parts)
        return [Block("prose", paragraph, self._body) for paragraph in paragraphs if paragraph]

    def run_on(self, one: Block, other: Block) -> str | None:
        """The first block's text, ready for the second to follow, if they are one paragraph."""
        if (
            not one.kind == other.kind == "prose"
            or _ENDS.search(one.text[-40:])
            or other.text.startswith("- ")
            or _CAPTION.match(other.text)
        ):
            return None
        goes_on = not other.text[0].isupper() or (len(one.text) > 80 and abs(one.size - other.size) < 0.5)
        return self._glued(one.text, other.text) if goes_on else None

    def _of_column(self, column: Column, rules: Rules) -> Iterator[Block]:
        done = 0
        for start, end in stretches(column):
            if table := self._tables.write(column[start:end], rules, at_the_top=start < 2):
                yield from self._prose(column[done:start])
                yield Block("table", table)
                done = end
        yield from self._prose(column[done:])

    def _prose(self, rows: list[Row]) -> Iterator[Block]:
        for paragraph in _paragraphs(rows):
            text, size = self._joined(list(map(text_of, paragraph))), size_of(paragraph[0])
            bold = (
                len(paragraph) == 1 and _is_bold(paragraph[0]) and len(text) < 80 and size >= self._body - 0.2
            )
            stands_out = (bold or size >= HEADING_SIZE * self._body) and all(
                len(row) < 3 for row in paragraph
            )
            named = len(text) < 160 and re.search(r"[^\W\d]{2}", text) and not _ENDS.search(text.rstrip("?"))
            titles = (stands_out and named) or REFERENCES.fullmatch(text)
            if not titles and named and size >= self._body - 0.2 and _is_a_subheading(paragraph, text):
                yield Block("heading", text, size - 1)  # below the bold ones of its size
            else:
                yield Block("heading" if titles else "prose", text, size)

    def _joined(self, lines: Sequence[str]) -> str:
        lines = [" ".join(line.split()) for line in lines if line.strip()]
        glued = (self._glued(line, following) for line, following in itertools.pairwise(lines))
        return _BULLET.sub("- ", "".join([*glued, *lines[-1:]]))

    def _glued(self, line: str, following: str) -> str:
        """A hyphen at the end of a line stays only in a word that the document hyphenates elsewhere."""
        broken, rest = re.search(r"\b(\w++) ?[-‐]$", line[-40:]), re.match(r"\w*", following)
        if not (broken and rest):
            return (
                line
                if _WIDE.match(line[-1] + following[0]) or re.search(r"\w[–—]$", line[-2:])
                else f"{line} "
            )
        whole, parted = f"{broken[1]}{rest[0]}".lower(), f"{broken[1]}-{rest[0]}".lower()
        compound = parted in self._words and whole not in self._words
        if compound or not (following[0].islower() and broken[1][-1].isalpha()):
            return line if line[-2] != " " else f"{line} "
        return line[:-1].rstrip()


def _is_bold(row: Row) -> bool:
    return all(run.bold for run in row)


def _is_a_subheading(paragraph: list[Row], text: str) -> bool:
    """A few words in italics on a line of their own, as over each segment's figures in a filing."""
    runs = [run for row in paragraph for run in row]
    return len(runs) == 1 and runs[0].italic and bool(_SUBHEADING.fullmatch(text))


def _paragraphs(rows: list[Row]) -> Iterator[list[Row]]:
    if not rows:
        return
    steps = [(below[0].y - above[0].y) / size_of(below) for above, below in itertools.pairwise(rows)]
    pitch = statistics.quantiles(steps, n=4)[0] if len(steps) > 3 else 1.4
    width = sorted(row[-1].right - row[0].left for row in rows)[len(rows) * 4 // 5]
    paragraph = rows[:1]
    for (above, row), step in zip(itertools.pairwise(rows), steps, strict=True):
        before, text, size = text_of(above), text_of(row), size_of(row)
        ended = bool(_ENDS.search(before))
        short = above[-1].right - above[0].left < SHORT_LINE * width
        indented = row[0].left - above[0].left > 0.8 * size
        parted = step > 1.3 * max(pitch, 1.1) or short or (ended and indented)
        goes_on = text[0].islower() or (_WIDE.match(before[-1] + text[0]) and step < 2.5 and not short)
        if (
            (parted and (ended or not goes_on))
            or abs(size - size_of(above)) > 0.1 * size
            or (_is_bold(row) != _is_bold(above) and not text[0].islower() and (ended or short))
            or (step > 2 and _CAPTION.match(text_of(paragraph[0])))
            or _BULLET.match(text)
            or ((ended or short) and _CLAUSE.match(text))
            or any(map(REFERENCES.fullmatch, (before, text)))
        ):
            yield paragraph
            paragraph = []
        paragraph.append(row)
    yield paragraph

"""Cut a document into passages that remember where they stand: heading, defined term, lead-in."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Literal

from research_engine.core.records import Document, Passage
from research_engine.core.thresholds import PASSAGE_WORDS, QUOTE_CHARS
from research_engine.retrieval.rows import cells_of, column_names, is_a_header_too, names_years
from research_engine.retrieval.sentences import Span, bounded_spans, sentence_spans

Kind = Literal["prose", "item", "row", "code", "heading", "rule"]

_LINE = re.compile(r"^([ \t]*)(.*)$", re.M)
_HEADING = re.compile(r"#{1,6} +(?=\S)")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,2}[.)]) +(?=\S)")
_STEP = re.compile(r"(?<!\S)(\d{1,2})[.)] +\Z")
_FENCE = re.compile("`{3,}|~{3,}")
_RULE = re.compile(r"[-=|: ]{3,}$")
_HEADING_CHARS = 120
_TERM_CHARS = 400
_HEADER_CHARS = 4000


@dataclasses.dataclass
class _Block:
    kind: Kind
    start: int
    end: int
    indent: int
    level: int = 0


def passages(document: Document) -> Iterator[Passage]:
    text, blocks = document.text, list(_blocks(document.text))
    headings: list[tuple[int, str]] = []
    parents: list[tuple[_Block, str]] = []  # the less indented blocks above, and the term that each defines
    header: Span | None = None
    lead_in: Span | None = None
    for index, block in enumerate(blocks):
        following = blocks[index + 1] if index + 1 < len(blocks) else block
        if block.kind == "heading":
            headings = [h for h in headings if h[0] < block.level]
            headings.append((block.level, text[block.start : block.end][:_HEADING_CHARS].rstrip(" #")))
            parents, lead_in, header = [], None, None
            continue
        if block.kind == "rule":
            continue
        parents = [parent for parent in parents if parent[0].indent < block.indent]
        if following.indent > block.indent and _is_term(text, block):
            parents.append((block, text[block.start : block.end]))
            lead_in = None
            continue
        if block.kind == "row" and following.kind == "rule" and text[following.start] == "|":
            header = _header(block.start, block)
            continue
        header = header if block.kind == "row" else None
        if header and following.kind == "row" and following is not block:
            line, below = text[block.start : block.end], blocks[index - 1].kind == "rule"
            if (below or blocks[index - 1].end == header[1]) and is_a_header_too(text[slice(*header)], line):
                header = _header(header[0], block)
                continue
            if line.startswith("|  |") and names_years(line):
                header = _header(block.start, block)
                continue
        path = (*(name for _, name in headings), *(term for _, term in parents))
        introduced = header if block.kind == "row" else lead_in if block.kind != "prose" else None
        for start, end in _pieces(text, block):
            yield Passage(document, start, end, block.kind, path, introduced)
        if block.kind == "prose" and (text[block.end - 1] in ":：" or block.indent == 0):
            lead_in = (
                list(sentence_spans(text, block.start, block.end))[-1]
                if text[block.end - 1] in ":："
                else None
            )


def sentences(passage: Passage) -> list[Passage]:
    """A passage's quotable parts. A row or a piece of code stays whole."""
    if passage.kind in ("row", "code"):
        return [passage]
    spans = sentence_spans(passage.document.text, passage.start, passage.end)
    return [dataclasses.replace(passage, start=start, end=end) for start, end in spans]


def step_of(passage: Passage) -> int | None:
    """Its number, if it begins an item of a numbered list."""
    before = passage.document.text[max(0, passage.start - 8) : passage.start]
    return int(found[1]) if passage.kind == "item" and (found := _STEP.search(before)) else None


def context(passage: Passage) -> str:
    """The title and the nearest headings, without repeats or a signature's parameters."""
    title = passage.document.title
    inner = (re.sub(r"\(.{25,}", "()", heading)[:80] for heading in passage.headings if heading not in title)
    return " › ".join([title, *list(dict.fromkeys(inner))[-2:]])


def wording(passage: Passage) -> str:
    """The passage as it is read alone: a row with its column names, an item with its lead-in."""
    lead_in = passage.document.text[slice(*passage.lead_in)] if passage.lead_in else ""
    if passage.kind == "row":
        cells, columns = cells_of(passage.quote), column_names(lead_in)
        if len(cells) == len(columns):
            cells = [
                f"{name}: {cell}" if name else cell for name, cell in zip(columns, cells, strict=True) if cell
            ]
        return "; ".join(filter(None, cells))
    return " ".join(f"{lead_in} {passage.quote}".split())


def with_context(passage: Passage) -> str:
    return f"{context(passage)}: {wording(passage)}"


def _header(start: int, last: _Block) -> Span:
    """It is read again with each row, so it has a limit."""
    return start, min(last.end, start + _HEADER_CHARS)


def _is_term(text: str, block: _Block) -> bool:
    """A short line that is no sentence and has its description indented below it."""
    line = text[block.start : block.end]
    return block.kind == "prose" and len(line) < _TERM_CHARS and "\n" not in line and line[-1] not in '.:!?"”'


def _pieces(text: str, block: _Block) -> Iterator[Span]:
    if block.kind in ("row", "code"):
        yield from bounded_spans(text, block.start, block.end)
        return
    if block.end - block.start <= QUOTE_CHARS:
        yield block.start, block.end
        return
    start, last = block.start, block.start
    for first, end in sentence_spans(text, block.start, block.end):
        if last > start and end - start > PASSAGE_WORDS * 6:
            yield start, last
            start = first
        last = end
    yield start, last


def _blocks(text: str) -> Iterator[_Block]:
    block: _Block | None = None  # one that the next line may continue
    fence = ""
    for line in _LINE.finditer(text):
        body, indent = line[2].rstrip(), len(line[1])
        start, end = line.start(2), line.start(2) + len(body)
        if fence and block:
            if body.startswith(fence):
                if block.end > block.start:
                    yield block
                block, fence = None, ""
            elif body:
                block.end = end
            continue
        if (
            block
            and block.kind == "prose"
            and re.fullmatch("={3,}|-{3,}", body)
            and start - block.start < _HEADING_CHARS
        ):
            yield _Block("heading", block.start, block.end, indent, level=1 if body[0] == "=" else 2)
            block = None
            continue
        marker = _FENCE.match(body) or _HEADING.match(body) or _ITEM.match(body)
        if block and body and not (marker or body[0] == "|" or _RULE.match(body)):
            block.end = end
            continue
        if block:
            yield block
            block = None
        if not body:
            continue
        if _RULE.match(body) or body[0] == "|":
            yield _Block("rule" if _RULE.match(body) else "row", start, end, indent)
        elif marker is None:
            block = _Block("prose", start, end, indent)
        elif marker.re is _FENCE:
            fence, block = marker[0], _Block("code", line.end() + 1, line.end() + 1, indent)
        elif marker.re is _HEADING:
            yield _Block("heading", start + marker.end(), end, indent, level=marker[0].count("#"))
            if end - start - marker.end() > _HEADING_CHARS:  # a paragraph may have a heading's style
                yield _Block("prose", start + marker.end(), end, indent)
        else:
            block = _Block("item", start + marker.end(), end, indent)
    if block and block.end > block.start:
        yield block

"""An HTML tree as blocks of light Markdown."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from research_engine.readers.tables import WIDEST_SPAN, filled_up, table_lines
from research_engine.readers.text import clean, fenced

HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
LABEL = "data-panel-label"  # of a tab's panel
_OTHER_BLOCKS = """p div section article main header footer aside blockquote figure figcaption details summary
    pre table dl dt dd ul ol li tr td th tbody thead tfoot caption hr form center body address fieldset
    legend"""
_BLOCKS = {*HEADINGS, *_OTHER_BLOCKS.split()}
_CALLOUT = re.compile(r"<\d{1,2}>$")
_INDENT = "    "


@dataclass(frozen=True, eq=False)
class Block:
    text: str
    node: Any  # the element that it is, or stands in
    linked: int = 0  # how many of its characters are in links


def to_text(blocks: Iterable[Block]) -> str:
    return clean("\n\n".join(block.text for block in blocks)) + "\n"


def blocks_of(parent: Any) -> Iterator[Block]:
    run, linked = [parent.text or ""], 0
    for node in parent:
        is_break = node.tag == "br" and len(run) > 1 and run[-2] == "\n" and not run[-1].strip()
        if is_break or _is_block(node):
            yield from _paragraph(run, parent, linked)
            yield from _block(node)
            run, linked = [], 0
        else:
            run.append(_inline(node))
            linked += _linked(node)
        run.append(node.tail or "")
    yield from _paragraph(run, parent, linked)


def _is_block(node: Any) -> bool:
    return node.tag in _BLOCKS or (
        len(node) > 0 and any(inner.tag in _BLOCKS for inner in node.iterdescendants())
    )


def _linked(node: Any) -> int:
    return sum(len(_flat(link)) for link in node.iter("a") if link.get("href"))


def _paragraph(run: list[str], parent: Any, linked: int) -> Iterator[Block]:
    if text := " ".join("".join(run).split()):
        yield Block(text, parent, linked)


def _block(node: Any) -> Iterator[Block]:
    if not (label := node.get(LABEL)):
        yield from _own_blocks(node)
    elif blocks := list(_own_blocks(node)):  # as a term and its description
        yield from (Block(label, node), *map(_indented, blocks))


def _own_blocks(node: Any) -> Iterator[Block]:
    if node.tag in HEADINGS:
        if text := _flat(node):
            yield Block(f"{'#' * int(node.tag[1])} {text}", node, _linked(node))
    elif node.tag == "pre":
        if code := _without_callouts(_inline(node), node).strip("\n").rstrip():
            yield Block(fenced(code), node)
    elif node.tag == "dd":
        yield from map(_indented, blocks_of(node))
    elif node.tag == "li":
        for number, block in enumerate(blocks_of(node)):
            yield _indented(block) if number else _as_item(block, node.get("data-number", ""))
    elif node.tag == "table":
        yield from _table(node)
    elif node.tag == "a":
        yield from (replace(block, linked=len(block.text)) for block in blocks_of(node))
    else:
        yield from blocks_of(node)


def _as_item(block: Block, number: str) -> Block:
    if block.text.startswith(("#", "```", "- ", "|")):
        return block
    text = f"{number} {block.text}".lstrip()
    return replace(block, text=text if re.match(r"\d{1,2}[.)] ", text) else f"- {text}")


def _table(table: Any) -> Iterator[Block]:
    rows = [list(row.iterchildren("td", "th")) for row in _rows_of(table)]
    holds_sections = next(table.iterdescendants("table", "h1", "h2"), None) is not None
    if holds_sections or max(map(len, rows), default=0) < 2:  # only for layout
        yield from blocks_of(table)
        return
    yield from _paragraph(list(map(_inline, table.iterchildren("caption"))), table, 0)
    grid = _grid(rows)
    heads = len(list(itertools.takewhile(_are_headings, rows[:-1])))
    header = [" ".join(dict.fromkeys(filter(None, names))) for names in _columns(grid[:heads])]
    if lines := "\n".join(table_lines(header, filter(any, grid[heads:]))):
        yield Block(lines, table, _linked(table))


def _rows_of(table: Any) -> list[Any]:
    return [row for part in table for row in ([part] if part.tag == "tr" else part.iterchildren("tr"))]


def _columns(rows: list[list[str]]) -> Iterable[list[str]]:
    columns: dict[int, list[str]] = {}
    for row in rows:
        for at, cell in enumerate(row):
            columns.setdefault(at, []).append(cell)
    return columns.values()


def head_tables(root: Any) -> None:
    """For formats that seldom say which row is the header."""
    for table in root.iter("table"):
        if len(rows := _rows_of(table)) > 1 and table.find("thead") is None:
            for cell in rows[0].findall("td"):
                cell.tag = "th"


def _are_headings(cells: list[Any]) -> bool:
    named = [cell for cell in cells if _flat(cell)]
    return len(cells) > 1 and all(cell.tag == "th" for cell in named)


def _grid(rows: list[list[Any]]) -> list[list[str]]:
    """A merged cell is repeated in each row and column that it covers, so that each row stands alone."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, cells in enumerate(rows):
        free = (column for column in itertools.count() if column not in grid[number])
        for cell in cells:
            text, across = _flat(cell), 1 if len(cells) == 1 else _span(cell, "colspan")
            columns = dict.fromkeys(itertools.islice(free, across), text)
            for covered in grid[number : number + _span(cell, "rowspan")]:
                covered |= columns
    return filled_up([[cells.get(c, "") for c in range(max(cells, default=-1) + 1)] for cells in grid])


def _span(cell: Any, name: str) -> int:
    stated = cell.get(name, "")[:3]
    return min(max(int(stated), 1), WIDEST_SPAN) if stated.isdecimal() else 1


def _inline(node: Any) -> str:
    if node.tag == "br":
        return "\n"
    parts = [node.text or ""]
    for child in node:
        if parts[-1][-1:] not in ("", "\n") and _is_block(child):  # or 12<div>5</div> would be 125
            parts.append("\n")
        parts += filter(None, (_inline(child), child.tail))
    return "".join(parts) + "\n" * (node.tag in _BLOCKS)


def _without_callouts(code: str, node: Any) -> str:
    """AsciiDoc ties a line to its note with a bold <1>, which would break the command when it is pasted."""
    if not any(_CALLOUT.fullmatch(bold.text or "") for bold in node.iter("b")):
        return code
    return "\n".join(_CALLOUT.sub("", line).rstrip() for line in code.split("\n"))


def _flat(node: Any) -> str:
    return " ".join(_inline(node).split())


def _indented(block: Block) -> Block:
    return replace(block, text="\n".join(_INDENT + line if line else "" for line in block.text.split("\n")))

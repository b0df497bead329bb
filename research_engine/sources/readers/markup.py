"""An element tree, HTML or trafilatura's own, as light Markdown."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from research_engine.sources.readers.tables import table_lines

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "head"}
_LISTS = {"ul", "ol", "list"}
_OTHER_BLOCKS = """p div section article main header aside blockquote quote figure figcaption details summary
    pre table dl dt dd li item tr td th row cell tbody thead caption hr form center body""".split()
_BLOCKS = {*_HEADINGS, *_LISTS, *_OTHER_BLOCKS}
SUPERSCRIPT = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_INDENT = "    "
_WIDEST_SPAN = 50


def to_text(root: Any, *, first_row_is_header: bool = False) -> str:
    if root is None:
        return ""
    if first_row_is_header:
        for cell in root.xpath(".//table[count(tr) > 1]/tr[1]/td"):
            cell.tag = "th"
    return "\n\n".join(_blocks(root)) + "\n"


def _blocks(parent: Any) -> Iterator[str]:
    run = [parent.text or ""]
    for node in parent:
        if _is_block(node):
            yield from _paragraph(run)
            yield from _block(node)
            run = []
        else:
            run.append(_inline(node))
        run.append(node.tail or "")
    yield from _paragraph(run)


def _is_block(node: Any) -> bool:
    return (
        node.tag in _BLOCKS or _is_code(node) or any(inner.tag in _BLOCKS for inner in node.iterdescendants())
    )


def _is_code(node: Any) -> bool:
    return bool(
        node.tag == "pre" or (node.tag == "code" and node.getparent().tag == "body" and "\n" in _inline(node))
    )


def _paragraph(run: list[str]) -> Iterator[str]:
    if text := " ".join("".join(run).split()):
        yield text


def _block(node: Any) -> Iterator[str]:
    if node.tag in _HEADINGS:
        level = re.search(r"[1-6]", node.get("rend", node.tag))
        if text := _flat(node):
            yield f"{'#' * int(level[0] if level else 2)} {text}"
    elif _is_code(node):
        if code := _inline(node).strip("\n").rstrip():
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`{3,}", code))])
            yield f"{fence}\n{code}\n{fence}"
    elif node.tag == "dd" or node.get("rend", "").startswith("dd"):
        yield from map(_indented, _blocks(node))
    elif node.tag in ("li", "item") and not node.get("rend", "").startswith("dt"):
        for number, block in enumerate(_blocks(node)):
            yield _indented(block) if number else block if block.startswith(("#", "```")) else f"- {block}"
    elif node.tag == "table":
        yield from _table(node)
    else:
        yield from _blocks(node)


def _table(table: Any) -> Iterator[str]:
    rows = [row.xpath("td | th | cell") for row in table.xpath("tr | row | */tr")]
    if table.xpath(".//table | .//h1 | .//h2") or max(map(len, rows), default=0) < 2:  # only for layout
        yield from _blocks(table)
        return
    yield from _paragraph([table.xpath("string(caption)")])
    grid = _grid(rows)
    heads = len(list(itertools.takewhile(_are_headings, rows[:-1])))
    header = [" ".join(dict.fromkeys(filter(None, names))) for names in zip(*grid[:heads], strict=True)]
    if lines := "\n".join(table_lines(header, filter(any, grid[heads:]))):
        yield lines


def _are_headings(cells: list[Any]) -> bool:
    named = [cell for cell in cells if _flat(cell)]
    return len(cells) > 1 and all(cell.tag == "th" or cell.get("role") == "head" for cell in named)


def _grid(rows: list[list[Any]]) -> list[list[str]]:
    """A merged cell is repeated in each row and column that it covers, so that each row stands alone."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, cells in enumerate(rows):
        free = (column for column in itertools.count() if column not in grid[number])
        for cell in cells:
            text, across = _flat(cell), 1 if len(cells) == 1 else _span(cell, "colspan")
            for column in list(itertools.islice(free, across)):
                for covered in grid[number : number + _span(cell, "rowspan")]:
                    covered[column] = text
    width = max(max(cells, default=0) for cells in grid) + 1
    return [[cells.get(column, "") for column in range(width)] for cells in grid]


def _span(cell: Any, name: str) -> int:
    stated = cell.get(name, "")[:3]
    return min(max(int(stated), 1), _WIDEST_SPAN) if stated.isdecimal() else 1


def _inline(node: Any) -> str:
    if node.tag in ("br", "lb"):
        return "\n"
    text = (node.text or "") + "".join(_inline(child) + (child.tail or "") for child in node)
    if node.tag == "sup" and re.fullmatch(r"[-−+]?\d+", text):
        return text.translate(SUPERSCRIPT)  # or 10² would become 102
    return f"{text}\n" if node.tag in _BLOCKS else text


def _flat(node: Any) -> str:
    return " ".join(_inline(node).split())


def _indented(block: str) -> str:
    return "\n".join(_INDENT + line if line else "" for line in block.split("\n"))

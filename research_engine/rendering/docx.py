"""The report as a Word document, laid out from its Markdown."""

import io
import re
from typing import Any

import docx
from markdown_it.tree import SyntaxTreeNode

from research_engine.core.records import Result
from research_engine.rendering.html import MARKDOWN


def to_docx(result: Result) -> bytes:
    document = docx.Document()
    properties = document.core_properties
    properties.title = _legal(result.question)[:255]
    properties.author, properties.comments = "research-engine", ""
    for node in SyntaxTreeNode(MARKDOWN.parse(_legal(result.report))).children:
        _add(document, node)
    document.save(out := io.BytesIO())
    return out.getvalue()


def _legal(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "", text)  # XML has no place for these


def _add(document: Any, node: SyntaxTreeNode, style: str | None = None, number: str = "") -> None:
    if node.type == "heading":
        _write(document.add_heading(level=int(node.tag[1]) - 1), node)
    elif node.type == "paragraph":
        _write(document.add_paragraph(number, style), node)
    elif node.type == "table":
        rows = [row for part in node.children for row in part.children]
        table = document.add_table(len(rows), len(rows[0].children), "Light Grid Accent 1")
        for row, cells in zip(rows, table.rows, strict=True):
            for cell, place in zip(row.children, cells.cells, strict=True):
                _write(place.paragraphs[0], cell)
    elif node.type == "fence":
        document.add_paragraph(node.content.rstrip("\n"), "macro")
    elif node.type == "list_item" and node.info:  # a source keeps its own number, which the text cites
        for place, child in enumerate(node.children):
            _add(document, child, "List", "" if place else f"{node.info}. ")
    else:
        inner = {"blockquote": "Quote", "bullet_list": "List Bullet 2" if style else "List Bullet"}
        for child in node.children:
            _add(document, child, inner.get(node.type, style))


def _write(paragraph: Any, node: SyntaxTreeNode, *, bold: bool = False, italic: bool = False) -> None:
    for child in node.children:
        if child.children:
            _write(paragraph, child, bold=bold or child.type == "strong", italic=italic or child.type == "em")
        else:
            run = paragraph.add_run("\n" if child.type.endswith("break") else child.content)
            run.bold, run.italic = bold or None, italic or None

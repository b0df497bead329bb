"""PowerPoint presentations: each slide's text, tables, charts, diagrams and speaker's notes."""

import io
from collections.abc import Iterator
from typing import Any

import pptx

from research_engine.readers.drawings import graphics, paragraphs
from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.looks import HIDDEN
from research_engine.readers.office import with_properties
from research_engine.readers.slides import Slide, deck
from research_engine.readers.tables import headed_table

_FURNITURE = {"SLIDE_NUMBER", "FOOTER", "DATE"}


def read(file: File) -> Extract:
    slides = pptx.Presentation(io.BytesIO(file.body)).slides
    return with_properties(deck(_slide(slide, file) for slide in slides), file)


def _slide(slide: Any, file: File) -> Slide:
    # A shape with an equation is wrapped in a choice.
    for choice in list(slide.element.iterfind(".//{*}AlternateContent/{*}Choice")):
        for shape in choice.findall("{*}sp"):
            choice.getparent().addprevious(shape)
    for mark in slide.element.xpath(".//p:cNvPr[@hidden='1' or @hidden='true']"):
        shape = mark.getparent().getparent()
        if shape.find(".//{*}t") is not None:
            file.notes.add(HIDDEN)
        shape.getparent().remove(shape)
    parts = {
        key: str(link.target_part.partname)[1:]
        for key, link in slide.part.rels.items()
        if not link.is_external
    }
    title = slide.shapes.title
    blocks = list(_blocks((shape for shape in slide.shapes if shape != title), parts, file))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_placeholder) is not None:
        blocks += paragraphs(notes.element, file.notes)
    heading = "" if title is None else " ".join(paragraphs(title.element, file.notes))
    return Slide(heading, blocks, hidden=slide.element.get("show") in ("0", "false"))


def _blocks(shapes: Any, parts: dict[str, str], file: File) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _blocks(shape.shapes, parts, file)
        elif getattr(shape, "has_table", False):
            yield headed_table(list(_grid(shape.table, file.notes)))
        elif not (shape.is_placeholder and shape.placeholder_format.type.name in _FURNITURE):
            yield from paragraphs(shape.element, file.notes)
            yield from graphics(shape.element, parts, file)


def _grid(table: Any, notes: set[str]) -> list[list[str]]:
    """A merged cell is repeated in each row and column that it covers."""
    grid: list[list[str]] = []
    for row in table.rows:
        cells: list[str] = []
        for column, cell in enumerate(row._tr.tc_lst):
            own = " ".join(paragraphs(cell, notes))
            cells.append(
                grid[-1][column] if cell.vMerge and grid else cells[-1] if cell.hMerge and cells else own
            )
        grid.append(cells)
    return grid

"""PowerPoint presentations: each slide's text, tables, charts and speaker's notes."""

import io
from collections.abc import Iterator
from typing import Any

import pptx

from research_engine.records import Place
from research_engine.sources.readers.extract import Extract, joined
from research_engine.sources.readers.tables import table_lines
from research_engine.sources.readers.text import one_line

_FURNITURE = {"SLIDE_NUMBER", "FOOTER", "DATE"}


def read_pptx(body: bytes) -> Extract:
    slides = [list(_slide(slide, n)) for n, slide in enumerate(pptx.Presentation(io.BytesIO(body)).slides, 1)]
    text, starts = joined("".join(f"{block}\n\n" for block in blocks) for blocks in slides)
    places = tuple(Place(start, f"slide {number}") for number, start in enumerate(starts, 1))
    first = slides[0][0].removeprefix("# ") if slides else ""
    return Extract(text, "" if first == "Slide 1" else first, starts, places=places)


def _slide(slide: Any, number: int) -> Iterator[str]:
    title = one_line(slide.shapes.title.text) if slide.shapes.title is not None else ""
    yield f"# {title or f'Slide {number}'}"
    blocks = list(_blocks(shape for shape in slide.shapes if shape != slide.shapes.title))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
        blocks += _paragraphs(notes)
    yield from blocks or filter(None, [title])  # a heading cannot be quoted, so a lone title is text too


def _blocks(shapes: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):
            yield from _blocks(shape.shapes)
        elif getattr(shape, "has_table", False):
            header, *rows = ([one_line(cell.text) for cell in row.cells] for row in shape.table.rows)
            yield "\n".join(table_lines(header, rows) if rows else table_lines([], [header]))
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif shape.has_text_frame and not (
            shape.is_placeholder and shape.placeholder_format.type.name in _FURNITURE
        ):
            yield from _paragraphs(shape.text_frame)


def _paragraphs(frame: Any) -> list[str]:
    return [text for paragraph in frame.paragraphs if (text := one_line(paragraph.text))]


def _chart(chart: Any) -> Iterator[str]:
    if chart.has_title:
        yield from _paragraphs(chart.chart_title.text_frame)
    for plot in chart.plots:
        columns = [[one_line(str(label)) for label in plot.categories]]
        columns += [["" if v is None else f"{v:.15g}" for v in series.values] for series in plot.series]
        header = ["", *(one_line(series.name) for series in plot.series)]
        yield "\n".join(table_lines(header, zip(*columns, strict=False)))

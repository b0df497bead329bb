"""Excel workbooks: each sheet's values, as a person sees them."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange

from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.looks import Look, is_symbol_font, shown, written
from research_engine.readers.number_formats import formatted
from research_engine.readers.office import with_properties
from research_engine.readers.sheets import Layout, as_seen, sheet_name
from research_engine.readers.tables import read_sheets

_LOOKS: dict[str, Look] = {"superscript": "raised", "subscript": "lowered"}
_HIDDEN = re.compile(rb'<(?:\w+:)?(row|col) (?=[^<>]{0,400}?hidden="(?:1|true)")([^<>]*)>')
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read(file: File) -> Extract:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
        book = openpyxl.load_workbook(
            io.BytesIO(file.body), read_only=True, data_only=True, keep_links=False, rich_text=True
        )
        sheets = (
            (
                sheet_name(sheet.title, hidden=sheet.sheet_state != "visible"),
                as_seen(_rows(sheet, file.notes), _layout(sheet, file.notes), file),
            )
            for sheet in book.worksheets
        )
        return with_properties(read_sheets(sheets), file)


def _rows(sheet: Any, notes: set[str]) -> Iterator[tuple[int, list[str]]]:
    """From the sheet's parser. Its own rows lose rich text, and include each empty one, however many."""
    book = sheet.parent
    with sheet._get_source() as source:
        dates = {
            "epoch": book.epoch,
            "date_formats": book._date_formats,
            "timedelta_formats": book._timedelta_formats,
        }
        parser: Any = WorkSheetParser(source, sheet._shared_strings, data_only=True, rich_text=True, **dates)
        for number, cells in parser.parse():
            filled = [ReadOnlyCell(sheet, **cell) for cell in cells if cell["value"] is not None]
            row = [""] * max((cell.column for cell in filled), default=0)
            for cell in filled:
                row[cell.column - 1] = _text(cell, notes)
            yield number, row


def _text(cell: Any, notes: set[str]) -> str:
    if isinstance(cell.value, CellRichText):
        return written(((_look(getattr(run, "font", cell.font)), str(run)) for run in cell.value), notes)
    return shown(_look(cell.font), formatted(cell.value, cell.number_format), "", notes)


def _look(font: Any) -> Look:
    if font.strike:
        return "struck"
    face = font.rFont if isinstance(font, InlineFont) else font.name
    return "symbol" if is_symbol_font(face) else _LOOKS.get(font.vertAlign, "")


def _layout(sheet: Any, notes: set[str]) -> Layout:
    """A streamed sheet does not tell it. Rows that a filter hides are data all the same."""
    with sheet._get_source() as source:
        xml = source.read()
    layout, filtered = Layout(), b"filterColumn" in xml
    for reference in re.findall(rb'mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"', xml):
        area = CellRange(reference.decode())
        layout.merge(area.min_row, area.max_row, area.min_col - 1, area.max_col - 1)
    for kind, attributes in _HIDDEN.findall(xml):
        stated = {name: int(value) for name, value in re.findall(rb'\b(r|min|max)="(\d{1,7})"', attributes)}
        if kind == b"col":
            layout.hide_columns(stated.get(b"min", 1) - 1, stated.get(b"max", 0))
        elif not filtered:
            layout.hidden_rows.add(stated.get(b"r", 0))
    if _UNCALCULATED.search(xml):
        notes.add(
            "formulas that were never calculated are empty; open it in a spreadsheet program and save it"
        )
    return layout

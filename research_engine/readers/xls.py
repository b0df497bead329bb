"""Excel's workbooks from before 2007, through xlrd."""

import datetime
import io
import itertools
from collections.abc import Iterator
from typing import Any

import xlrd

from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.looks import Look, is_symbol_font, written
from research_engine.readers.number_formats import formatted
from research_engine.readers.sheets import Layout, as_seen, sheet_name
from research_engine.readers.tables import NumberedRow, read_sheets

_ESCAPEMENTS: dict[int, Look] = {1: "raised", 2: "lowered"}


def read(file: File) -> Extract:
    try:
        book = _opened(file.body)
    except xlrd.XLRDError as error:
        if "encrypted" not in str(error):
            raise
        from research_engine.readers.encrypted import decrypted

        book = _opened(decrypted(file))
    return read_sheets(
        (sheet_name(sheet.name, hidden=bool(sheet.visibility)), _rows(sheet, file)) for sheet in book.sheets()
    )


def _opened(body: bytes) -> Any:
    return xlrd.open_workbook(
        file_contents=body, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )


def _rows(sheet: Any, file: File) -> Iterator[NumberedRow]:
    filtered = any(
        name.name == "_FilterDatabase" and name.scope == sheet.number for name in sheet.book.name_obj_list
    )
    layout = Layout(
        hidden_rows={row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden and not filtered},
    )
    for column in (column for column, info in sheet.colinfo_map.items() if info.hidden):
        layout.hide_columns(column, column + 1)
    for top, bottom, first, last in sheet.merged_cells:
        layout.merge(top + 1, bottom, first, last - 1)
    rows = ([_text(sheet, r, c, file.notes) for c in range(sheet.row_len(r))] for r in range(sheet.nrows))
    return as_seen(enumerate(rows, 1), layout, file)


def _text(sheet: Any, row: int, column: int, notes: set[str]) -> str:
    book, cell = sheet.book, sheet.cell(row, column)
    if cell.ctype in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
        return ""
    style, value = book.xf_list[cell.xf_index], cell.value
    pattern = getattr(book.format_map.get(style.format_key), "format_str", None) or ""
    if cell.ctype in (xlrd.XL_CELL_DATE, xlrd.XL_CELL_NUMBER) and pattern.lower().startswith(
        ("[h", "[m]", "[mm]")
    ):
        value = datetime.timedelta(value)
    elif cell.ctype == xlrd.XL_CELL_DATE:
        value = xlrd.xldate_as_datetime(value, book.datemode)
        value = value.time() if cell.value < 1 else value
    elif cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
        value = bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else xlrd.error_text_from_code[value]
    text = formatted(value, pattern)
    runs = [(0, style.font_index), *sheet.rich_text_runlist_map.get((row, column), ()), (len(text), 0)]
    fonts = ((book.font_list[font], text[start:end]) for (start, font), (end, _) in itertools.pairwise(runs))
    return written(((_look(font), part) for font, part in fonts), notes)


def _look(font: Any) -> Look:
    if font.struck_out:
        return "struck"
    return "symbol" if is_symbol_font(font.name) else _ESCAPEMENTS.get(font.escapement, "")

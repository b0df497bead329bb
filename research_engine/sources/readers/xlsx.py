"""Excel workbooks: each sheet's values, as a person sees them."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from research_engine.sources.readers.extract import Extract
from research_engine.sources.readers.tables import NumberedRow, read_sheets

_WIDEST_MERGE = 50


def read_xlsx(body: bytes) -> Extract:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
        book = openpyxl.load_workbook(io.BytesIO(body), read_only=True, data_only=True, keep_links=False)
        return read_sheets(
            (sheet.title + " (hidden)" * (sheet.sheet_state != "visible"), _rows(sheet))
            for sheet in book.worksheets
        )


def _rows(sheet: Any) -> Iterator[NumberedRow]:
    """A merged cell is repeated wherever it reaches, so that each row stands alone. A title is not."""
    sheet.reset_dimensions()  # some programs state them wrongly
    merged, reaching = _merged(sheet), dict[int, tuple[int, str]]()  # by column: down to which row, and what
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = ["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in cells]
        for first, last, bottom in merged.get(number, ()):
            text = row[first] if first < len(row) else ""
            is_title = last > first == 0 and sum(map(bool, row)) == 1
            reaching |= {} if is_title else dict.fromkeys(range(first, last + 1), (bottom, text))
        reaching = {column: reach for column, reach in reaching.items() if reach[0] >= number}
        for column, (_, text) in reaching.items() if any(row) else ():
            row += [""] * (column + 1 - len(row))
            row[column] = text
        yield number, row


def _merged(sheet: Any) -> dict[int, list[tuple[int, int, int]]]:
    """By its top row: each range's first and last column, and its bottom row. A streamed sheet hides them."""
    merged: dict[int, list[tuple[int, int, int]]] = {}
    with sheet._get_source() as source:
        for reference in re.findall(rb'mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"', source.read()):
            area = CellRange(reference.decode())
            columns = area.min_col - 1, min(area.max_col - 1, area.min_col + _WIDEST_MERGE)
            merged.setdefault(area.min_row, []).append((*columns, area.max_row))
    return merged


def _shown(value: object, style: str) -> str:
    """Dates are written one way, and numbers unrounded, but with the unit that their style gives them."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", style):
        return f"{value * 100:.13g}%"
    if re.fullmatch("00+", style) and value == int(value):  # a postal code or an id
        return str(int(value)).zfill(len(style))
    style = re.sub(r"[_*].|\[(?!\$)[^\]]*\]", "", style.partition(";")[0])  # padding and colours
    if "," in re.findall(r"[0#?](,?)(?![\d#?,.])", style):  # its unit is for the value in thousands
        style = re.sub(r'"[^"$€£¥₹]*"|\\[^$€£¥₹]', "", style)
    parts = re.split(r'("[^"]*"|\\.|\[\$[^\]]*\]|[$€£¥₹])', style)
    digits = next((at for at in range(0, len(parts), 2) if re.search("[0#?]|General", parts[at])), len(parts))
    before, after = (
        "".join(re.sub(r'^\[\$|(?:-\w+)?\]$|["\\()]', "", part) for part in side).strip(" -")
        for side in (parts[1:digits:2], parts[digits + 1 :: 2])
    )
    return f"{before}{' ' * before[-1:].isalpha()}{value:.15g} {after}".strip()

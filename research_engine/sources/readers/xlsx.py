"""Excel workbooks: each sheet's values, as a person sees them."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl

from research_engine.sources.readers.extract import Extract
from research_engine.sources.readers.tables import NumberedRow, read_sheets


def read_xlsx(body: bytes) -> Extract:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
        book = openpyxl.load_workbook(io.BytesIO(body), read_only=True, data_only=True, keep_links=False)
        return read_sheets((sheet.title, _rows(sheet)) for sheet in book.worksheets)


def _rows(sheet: Any) -> Iterator[NumberedRow]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, ["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in cells]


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
    currency = re.search(r"[€£¥₹]|(?<!\[)\$", style)
    return f"{currency[0] if currency else ''}{value:.15g}"

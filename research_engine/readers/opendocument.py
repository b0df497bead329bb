"""OpenDocument text, sheets and slides."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from research_engine.core.errors import UnreadableError
from research_engine.readers.elements import attribute, number
from research_engine.readers.extract import Extract, authors_in
from research_engine.readers.file import File
from research_engine.readers.number_formats import percentage, with_unit
from research_engine.readers.opendocument_text import Converter
from research_engine.readers.paging import paged
from research_engine.readers.sheets import (
    EMPTY_CELL_BYTES,
    REPEATED_CELL_BYTES,
    Layout,
    as_seen,
    sheet_name,
)
from research_engine.readers.slides import Slide, deck
from research_engine.readers.tables import read_sheets

_FURNITURE = {"page-number", "footer", "date-time", "header"}
_FIGURE = re.compile(r"[-−(]?([^\d(]*?)[-−(]?\d(?:[\d.,'\s]*\d)?(?:E[-+]?\d+)?\)?(\D*?)\)?")


def read(file: File) -> Extract:
    if b"encryption-data" in file.archive.read("META-INF/manifest.xml"):
        raise UnreadableError("it is protected by a password; save an unlocked copy")
    content = file.xml("content.xml")
    converter, body = Converter(file, content), content.find("{*}body")[0]
    if body.tag.endswith("}spreadsheet"):
        extract = read_sheets(_sheet(table, converter, file) for table in body.iterfind("{*}table"))
    elif body.tag.endswith("}text"):
        extract = paged(converter.text(body), drawn=attribute(body, "use-soft-page-breaks") == "true")
    else:
        extract = deck(_slide(page, converter) for page in body.iterfind("{*}page"))
    if "meta.xml" not in file.archive.NameToInfo:
        return extract
    meta = file.xml("meta.xml")
    title, author = (meta.findtext(f".//{{*}}{name}", "") for name in ("title", "initial-creator"))
    return dataclasses.replace(extract, title=title or extract.title, authors=authors_in(author))


def _slide(page: Any, converter: Converter) -> Slide:
    shapes = [shape for shape in page if attribute(shape, "class") not in _FURNITURE]
    titles = [shape for shape in shapes if attribute(shape, "class") == "title"]
    others = [shape for shape in shapes if attribute(shape, "class") != "title"]
    blocks = [text for shape in others if (text := converter.text(shape).strip())]
    hidden = converter.style(page).get("visibility") == "hidden"
    return Slide(" ".join(" ".join(converter.text(title).split()) for title in titles), blocks, hidden)


def _sheet(table: Any, converter: Converter, file: File) -> tuple[str, Any]:
    layout, end = Layout(), 0
    for column in table.iter("{*}table-column"):
        first, end = end, end + _count(column, "number-columns-repeated")
        if attribute(column, "visibility") == "collapse":
            layout.hide_columns(first, end)
    name = sheet_name(attribute(table, "name"), hidden=converter.style(table).get("display") == "false")
    return name, as_seen(_rows(table, layout, converter, file), layout, file)


def _rows(table: Any, layout: Layout, converter: Converter, file: File) -> Iterator[tuple[int, list[str]]]:
    """A few bytes can repeat a cell a million times, so repeats count as unpacked."""
    top = 1
    for row in table.xpath(
        "descendant::*[local-name()='table-row'][not(ancestor::*[local-name()='table-cell'])]"
    ):
        cells: list[str] = []
        column, times = 0, _count(row, "number-rows-repeated")
        for cell in row:
            repeats = _count(cell, "number-columns-repeated")
            if (
                len(cell)
                and not cell.tag.endswith("covered-table-cell")
                and (text := _value(cell, converter))
            ):
                repeated = (repeats * times - 1) * (len(text) + REPEATED_CELL_BYTES)
                file.allowance.spend(repeated + (column - len(cells)) * EMPTY_CELL_BYTES)
                cells += [""] * (column - len(cells)) + [text] * repeats
                down, across = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
                if down * across > 1:
                    layout.merge(top, top + down - 1, column, column + across - 1)
            column += repeats
        for own in range(top, top + times) if cells else ():
            if attribute(row, "visibility") == "collapse":
                layout.hidden_rows.add(own)
            yield own, list(cells)
        top += times


def _count(node: Any, name: str) -> int:
    return max(1, number(node, name))


def _value(cell: Any, converter: Converter) -> str:
    """Dates are written one way, and numbers unrounded, but with the unit that they are shown with."""
    shown, kind = converter.line(cell), attribute(cell, "value-type")
    if not shown or kind not in ("date", "float", "currency", "percentage"):
        return shown
    if kind == "date":
        return attribute(cell, "date-value").replace("T", " ").removesuffix(" 00:00:00")
    value = float(attribute(cell, "value"))
    if kind == "percentage":
        return percentage(value)
    figure, digits = _FIGURE.fullmatch(shown[:100]), re.sub(r"\D", "", shown)
    # An id with leading zeros, or a figure shown in thousands, stays as shown.
    if re.fullmatch(r"0\d+", shown) or not figure or len(digits) < len(str(int(abs(value)))):
        return shown
    if figure[2].strip().isalpha() and not re.search("[-−(]", shown):  # as in 40 DR
        value = abs(value)
    return with_unit(figure[1].strip(), value, figure[2].strip())

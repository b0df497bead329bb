"""A report's tables for a spreadsheet. Beside each cell stand its quotes, and all of it stays text."""

import csv
import io
from collections.abc import Iterator

from research_engine.core.errors import ConflictError
from research_engine.core.records import Claim, Result, Table
from research_engine.readers.text import one_line
from research_engine.rendering.phrases import empty_cells, heading_of, in_its_cell, phrases

COLUMN_WIDTH = 45  # characters
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def to_csv(result: Result) -> bytes:
    """An empty line parts two tables. The mark at the start tells Excel that it is UTF-8."""
    writer = csv.writer(out := io.StringIO())
    for number, table in enumerate(_tables(result)):
        writer.writerows([[]] * bool(number))
        writer.writerows(["'" * cell.startswith(_FORMULA_STARTS) + cell for cell in row] for row in table)
    return out.getvalue().encode("utf-8-sig")


def to_xlsx(result: Result) -> bytes:
    import openpyxl
    from openpyxl.styles import Alignment, Font

    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for number, table in enumerate(_tables(result), 1):
        sheet = book.create_sheet(f"Table {number}")
        sheet.freeze_panes = "B2"
        for top, row in enumerate(table, 1):
            for left, text in enumerate(row, 1):
                cell = sheet.cell(top, left, text.translate({0xFFFE: None, 0xFFFF: None}))
                cell.data_type, cell.number_format = "s", "@"
                cell.font, cell.alignment = Font(bold=top == 1), Alignment(wrap_text=True, vertical="top")
                sheet.column_dimensions[cell.column_letter].width = COLUMN_WIDTH
    book.save(out := io.BytesIO())
    return out.getvalue()


def _tables(result: Result) -> list[list[list[str]]]:
    tables = [section.table for section in result.sections if section.table] or filter(None, [result.table])
    if not (rows := [[list(map(one_line, row)) for row in _rows(table, result)] for table in tables]):
        raise ConflictError("The report has no table to export. Export it as Word or HTML.")
    return rows


def _rows(table: Table, result: Result) -> Iterator[list[str]]:
    words, empty = phrases(result.language), empty_cells(table, result.language)
    yield ["", *table.criteria, *(f"{words['evidence']}: {name}" for name in table.criteria)]
    for top, (item, places) in enumerate(zip(table.items, table.cells, strict=True)):
        claims = [None if place is None else result.claims[place] for place in places]
        texts = (
            _marked(claim, (item, table.criteria[left])) if claim else empty[top, left]
            for left, claim in enumerate(claims)
        )
        yield [item, *texts, *(" ".join(_quotes(claim, result)) if claim else "" for claim in claims)]


def _marked(claim: Claim, cell: tuple[str, str]) -> str:
    return in_its_cell(claim, cell) + f" ({claim.verdict})" * (claim.verdict not in ("supported", "quoted"))


def _quotes(claim: Claim, result: Result) -> Iterator[str]:
    for citation in claim.citations:
        page = citation.page and phrases(result.language)["page"].format(number=citation.page)
        source = result.sources[citation.source - 1]
        heading = heading_of(citation, source)  # which counts as evidence too
        place = [source.location, heading, citation.place or page or ""]
        said = " … ".join(filter(None, [citation.lead_in, citation.quote]))
        yield f"“{said}” ({', '.join(filter(None, place))})"

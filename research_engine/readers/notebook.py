"""Jupyter notebooks: each cell, and what it printed."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract, first_heading, placed
from research_engine.readers.file import File
from research_engine.readers.html import whole_page
from research_engine.readers.json import values_in
from research_engine.readers.markdown import as_seen
from research_engine.readers.text import fenced, tidy


def read(file: File) -> Extract:
    book: Any = next(values_in(file.text), {})
    if not isinstance(book, dict) or "cells" not in book:
        raise UnreadableError("not a notebook of format 4; save it again in Jupyter")
    whole = placed(
        part for n, cell in enumerate(book["cells"], 1) for part in _cell(f"cell {n}", cell, file.notes)
    )
    return dataclasses.replace(whole, title=first_heading(whole.text))


def _cell(name: str, cell: dict[str, Any], notes: set[str]) -> Iterator[tuple[str, str]]:
    source = _text(cell.get("source", ""))
    yield name, _code(source) if cell.get("cell_type") == "code" else as_seen(tidy(source), notes)
    for output in cell.get("outputs", ()):
        yield f"output of {name}", _output(output, notes)


def _output(output: dict[str, Any], notes: set[str]) -> str:
    data = output.get("data", {})
    if "<table" in (markup := _text(data.get("text/html", ""))):
        return whole_page(markup, notes)
    if "text/latex" in data:
        return tidy(_text(data["text/latex"]).replace("\\displaystyle", ""))
    if "text/markdown" in data:
        return as_seen(tidy(_text(data["text/markdown"])), notes)
    if any(kind.startswith("image/") for kind in data):
        notes.add("its pictures were not read")
        return ""
    error = f"{output['ename']}: {output.get('evalue', '')}" if "ename" in output else ""
    return _code(error or _text(output.get("text") or data.get("text/plain", "")))


def _text(lines: str | list[str]) -> str:
    return "".join(lines)


def _code(text: str) -> str:
    return fenced(tidy(text).rstrip()) if text.strip() else ""

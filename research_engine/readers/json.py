"""JSON and JSON Lines. Flat records become a table; anything else, headings and `name: value` lines."""

import json
from collections.abc import Iterator
from typing import Any

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Place
from research_engine.readers.extract import Extract, joined
from research_engine.readers.file import File
from research_engine.readers.tables import table_lines
from research_engine.readers.text import clean, one_line

_NAMES = ("title", "name", "heading", "subject", "id")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)  # numbers keep their spelling
PROSE_CHARS = 200
TABLE_COLUMNS = 30

Part = tuple[str, str, int | None]  # text, the path to it, and the number of its first row


def read(file: File) -> Extract:
    values = list(values_in(file.text))
    return written_out(values[0] if len(values) == 1 else values)


def written_out(top: Any) -> Extract:
    parts = list(_parts(top, ()))
    written, starts = joined(part[0] for part in parts)
    places = tuple(Place(start, *part[1:]) for start, part in zip(starts, parts, strict=True))
    return Extract(written, _name_of(top, _NAMES[:1]), places=places)


def values_in(text: str) -> Iterator[Any]:
    at, end = 0, len(text.rstrip())
    while at < end:
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise UnreadableError(
                f"not valid JSON at line {error.lineno} ({error.msg}); correct it"
            ) from None
        yield value


def _parts(value: Any, path: tuple[str, ...], title: str = "") -> Iterator[Part]:
    place = " › ".join(path)
    heading = f"# {title or place}\n\n" if path else ""
    if isinstance(value, list) and (header := _columns(value)):
        rows = [[cells.get(name, "") for name in header] for cells in map(_flat, value)]
        yield heading + "".join(f"{line}\n" for line in table_lines(header, [])), place, None
        yield "".join(f"{line}\n" for line in table_lines([], rows)) + "\n", place, 1
    elif isinstance(value, dict):
        fields = [_field(name, inner) for name, inner in value.items() if _is_plain(inner) and inner != title]
        if any(fields):
            yield heading + "".join(fields), place, None
        for name, inner in value.items():
            if not _is_plain(inner):
                yield from _parts(inner, (*path, one_line(name)), title and f"{title}: {one_line(name)}")
    elif isinstance(value, list) and not _is_plain(value):
        for number, inner in enumerate(value, 1):
            yield from _parts(inner, (*path, f"item {number}"), _name_of(inner, _NAMES))
    else:
        yield heading + _field("", value), place, None


def _is_plain(value: Any) -> bool:
    if isinstance(value, list):
        return all(not isinstance(item, list | dict) and len(_text(item)) < 40 for item in value)
    return not isinstance(value, dict)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return clean(value).strip() if isinstance(value, str) else "" if value is None else json.dumps(value)


def _field(name: str, value: Any) -> str:
    text = _text(value)
    if not text:
        return ""
    if len(text) > PROSE_CHARS or not name:
        return "".join(f"{line.strip()}\n\n" for line in text.split("\n") if line.strip())
    return f"- {one_line(name)}: {one_line(text)}\n\n"


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for name, value in record.items():
        column = one_line(f"{prefix} {name}")
        cells |= _flat(value, column) if isinstance(value, dict) else {column: one_line(_text(value))}
    return cells


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and all(
        _is_record(inner) or (_is_plain(inner) and len(_text(inner)) <= PROSE_CHARS)
        for inner in value.values()
    )


def _cells_in(value: Any) -> int:
    return sum(map(_cells_in, value.values())) if isinstance(value, dict) else 1


def _columns(records: list[Any]) -> list[str]:
    """The names that short records share, or none if they would make no table."""
    if not all(_is_record(record) and _cells_in(record) <= TABLE_COLUMNS for record in records):
        return []
    names = {name: None for record in records for name in _flat(record)}
    return list(names) if len(names) <= TABLE_COLUMNS else []


def _name_of(value: Any, keys: tuple[str, ...]) -> str:
    fields = {key.lower(): inner for key, inner in value.items()} if isinstance(value, dict) else {}
    return next((one_line(fields[key])[:120] for key in keys if isinstance(fields.get(key), str)), "")

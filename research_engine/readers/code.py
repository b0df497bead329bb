"""Source code, in blocks that are cited by their first line."""

from collections.abc import Iterator

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract, placed
from research_engine.readers.file import File
from research_engine.readers.text import clean, fenced

SHORT_BLOCK, LONG_BLOCK = 6, 25  # lines
MINIFIED_LINE = 500  # characters, on average


def read(file: File) -> Extract:
    lines = [line.rstrip() for line in clean(file.text.replace("\f", "")).split("\n")]
    if len(file.text) > max(5000, MINIFIED_LINE * len(lines)):
        raise UnreadableError("minified code; give its source")
    return placed((f"line {first + 1}", fenced("\n".join(block).rstrip())) for first, block in _blocks(lines))


def _blocks(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """One ends at an empty line: soon before a definition at the margin, later within one."""
    first, block = 0, list[str]()
    for number, line in enumerate(lines):
        if (
            line
            and block
            and not block[-1]
            and len(block) >= (LONG_BLOCK if line[0].isspace() else SHORT_BLOCK)
        ):
            yield first, block
            block = []
        if block or line:
            first = first if block else number
            block.append(line)
    if block:
        yield first, block

"""CSV and TSV, whatever their separator."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.tables import NumberedRow, read_sheets
from research_engine.readers.text import clean

SEPARATORS = "\t;|,"  # the rarer within values, the earlier, so that it wins a tie
SAMPLE_ROWS = 200


def read(file: File) -> Extract:
    csv.field_size_limit(2**31 - 1)
    text = _unfenced(clean(file.text))
    if hint := re.match(r'"?sep=(.)"?\n', text, re.I):  # for Excel, which does not show it as a row
        text = text[hint.end() :]
    separator = hint[1] if hint else max(SEPARATORS, key=lambda mark: _evenness(text[:100_000], mark))
    if separator == "\t":  # a lone quotation mark is a ditto, and opens no quoted cell
        text = re.sub(r'(?<![^\t\n])"(?![^\t\n])', '""""', text)
    return read_sheets([("", _rows(text, separator))])


def _unfenced(text: str) -> str:
    """As it is pasted from a chat."""
    opening, _, rest = text.strip().partition("\n")
    return rest.removesuffix("```") if opening.startswith("```") and rest.endswith("\n```") else text


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _rows(text: str, separator: str) -> Iterator[NumberedRow]:
    """A quotation mark that is never closed would take the rest of the file into one cell."""
    for number, row in enumerate(_reader(text, separator), 1):
        if row and "\n" in row[-1].rstrip() and text.endswith(row[-1][-200:]):
            raise UnreadableError(f"row {number} opens a quotation mark that is never closed; close it")
        yield number, row


def _evenness(sample: str, separator: str) -> tuple[int, bool]:
    """How many rows a separator cuts into the same number of cells. `csv.Sniffer` trips on title rows."""
    widths = Counter(len(row) for row in itertools.islice(_reader(sample, separator), SAMPLE_ROWS))
    rows = max((count for width, count in widths.items() if width > 1), default=0)
    return rows, not rows and separator == "\t"

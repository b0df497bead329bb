"""An evaluation's results, kept a line at a time, so that a stopped one resumes."""

import hashlib
from collections.abc import Set
from pathlib import Path
from typing import Any

from research_engine.runs.files import append_line, read_lines

Row = dict[str, Any]


class Results:
    def __init__(self, out: Path, version: int, needed: Set[str]) -> None:
        """A row that lacks one of the `needed` fields is damaged, and its case is run again."""
        self._file, self._version = out / "results.jsonl", version
        self.rows = {str(row.get("key")): row for row in read_lines(self._file) if row.keys() >= needed}

    def add(self, key: str, row: Row) -> None:
        self.rows[key] = {"format": self._version, "key": key} | row
        append_line(self._file, self.rows[key])


def key_of(description: str) -> str:
    return hashlib.sha256(description.encode()).hexdigest()[:16]

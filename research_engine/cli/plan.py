"""A report's plan in the terminal: as lines that a person can edit."""

import dataclasses
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from research_engine.cli import say
from research_engine.core.errors import UsageError
from research_engine.core.records import ReportPlan
from research_engine.engine.request import plan_from
from research_engine.sources.files import read_lines

_LABELS = {
    "question": "question",
    "form": "form",
    "compared": "compared",
    "section": "sections",
    "search": "searches",
    "category": "categories",
    **{name: name for name in ("layout", "words", "points", "audience")},
}
_REPEATED = {"compared", "sections", "searches", "categories"}
_HINT = "# Change, add, remove or reorder lines. Each Section is written under that heading."


def as_text(plan: ReportPlan) -> str:
    values = dataclasses.asdict(plan)
    lines = (
        f"{label.title()}: {value}"
        for label, name in _LABELS.items()
        for value in (values[name] if name in _REPEATED else [values[name]])
        if value
    )
    return "\n".join(lines) + "\n"


def read_plan(path: Path) -> ReportPlan:
    """As `--plan` prints it, with or without `--json`."""
    lines = [(number, line) for number, line in read_lines(path) if not line.startswith("#")]
    if lines and lines[0][1].startswith("{"):
        try:
            return plan_from(json.loads(" ".join(line for _, line in lines)))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not valid JSON ({error}). Correct it.") from None
    fields: dict[str, list[str]] = {}
    for number, line in lines:
        label, value, *_ = (part.strip() for part in [*re.split("[:：]", line, maxsplit=1), ""])
        if label.lower() not in _LABELS:
            known = ", ".join(f"{label.title()}:" for label in _LABELS)
            raise UsageError(f"Line {number} of the plan must begin with one of {known}")
        fields.setdefault(_LABELS[label.lower()], []).extend([value] * bool(value))
    return plan_from(
        {name: values if name in _REPEATED else values[-1] for name, values in fields.items() if values}
    )


def approved(plan: ReportPlan) -> ReportPlan | None:
    """None if the user stops here."""
    text, good = as_text(plan), True
    while True:
        print(
            f"\n{text}\nEnter: go on · e: edit · q: stop " if good else "e: edit again · q: stop ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if not (line := sys.stdin.readline()) or (choice := line.strip().lower()[:1]) == "q":
            return None
        if good and choice in ("", "y"):
            return plan
        if choice == "e":
            with tempfile.TemporaryDirectory() as scratch:
                (file := Path(scratch, "plan.txt")).write_text(f"{_HINT}\n{text}", encoding="utf-8")
                try:
                    _edit(file)
                    text = "".join(f"{line}\n" for _, line in read_lines(file) if not line.startswith("#"))
                    plan, good = read_plan(file), True
                except UsageError as error:
                    say(str(error))
                    good = text == as_text(plan)


def _edit(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        subprocess.run(
            [*shlex.split(editor, posix=os.name != "nt"), file], check=False, stdout=sys.__stderr__
        )
    except (OSError, ValueError):
        raise UsageError(f"Cannot start the editor {editor}. Set EDITOR to yours.") from None

"""JSONL files of questions and of claims."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import AliasChoices, BaseModel, Field, ValidationError, field_validator

from research_engine.core.errors import UnreadableError, UsageError
from research_engine.engine.request import MAX_QUESTION_CHARS
from research_engine.readers.text import clean
from research_engine.sources.files import read_lines

Row = tuple[int, dict[str, Any]]


class Case(BaseModel):
    id: str | int
    kind: str = Field("all", validation_alias=AliasChoices("kind", "dataset"))
    split: str | None = None


class Point(BaseModel):
    vital: bool = True
    evidence: list[str]  # passages, any of which makes the point


class Said(BaseModel):
    content: str


class Question(Case):
    question: str = Field(min_length=1, max_length=MAX_QUESTION_CHARS)
    answers: list[str] = []  # with none, and no key points, the right response is to decline
    key_points: list[list[str]] = []
    # Stored results go by `repr`.
    pages: list[str | int] = Field([], repr=False)  # how the addresses on the topic end; or pages of `file`
    points: list[Point] = Field([], repr=False)
    evidence: list[str] = Field([], repr=False)  # sentences, of which a right answer cites one
    all_of: list[str] = Field([], repr=False)  # what a right answer holds
    history: list[Said] = Field([], repr=False)  # the user's and the assistant's turns before it
    document: str = Field("", repr=False)  # its own source, as Markdown
    file: str = Field("", repr=False)
    judged: bool = Field(False, repr=False)  # it has no set answer, and is for a judge to read

    @property
    def has_an_answer(self) -> bool:
        return self.kind != "unanswerable" and bool(self.answers or self.evidence or self.all_of or self.file)

    @property
    def wants_a_report(self) -> bool:
        return bool(self.key_points or self.points or self.judged)


class Pair(Case):
    claim: str = Field(max_length=MAX_QUESTION_CHARS)
    evidence: str

    @field_validator("claim", "evidence", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        if isinstance(value, list) and all(isinstance(part, str) for part in value):
            value = "\n\n".join(value)
        return clean(value) if isinstance(value, str) else value


class LabelledPair(Pair):
    supported: bool


C = TypeVar("C", bound=Case)


def read_cases(path: Path, kind: type[C]) -> list[C]:
    return validated(path, read_rows(path), kind)


def read_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in read_lines(path):
        try:
            rows.append((number, {key.lower(): value for key, value in json.loads(line).items()}))
        except (ValueError, AttributeError, RecursionError):
            raise UnreadableError(
                f"{path}, line {number}: not a JSON object. Write one object a line."
            ) from None
    return rows


def validated(path: Path, rows: Sequence[Row], kind: type[C]) -> list[C]:
    cases = []
    for number, row in rows:
        try:
            cases.append(kind.model_validate({"id": number} | row))
        except ValidationError as error:
            problem = error.errors()[0]
            raise UnreadableError(
                f"{path}, line {number}: `{problem['loc'][0]}`: {problem['msg']}."
            ) from None
    return cases


def choose(cases: Sequence[C], split: str | None, kinds: Sequence[str], limit: int | None) -> list[C]:
    chosen, seen = [], Counter[str]()
    for case in cases:
        if split in (None, case.split) and (not kinds or case.kind in kinds):
            seen[case.kind] += 1
            if limit is None or seen[case.kind] <= limit:
                chosen.append(case)
    if not chosen:
        raise UsageError("No row is left to run. Check the file, --split and --kind.")
    return chosen

"""The test set for the chat: its categories, and its files."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, model_validator

from research_engine.core.errors import UnreadableError
from research_engine.evaluation.cases import read_rows
from research_engine.sources.files import read_lines

Category = Literal["obnoxious", "irrelevant", "relevant", "small_talk", "hybrid", "multi_turn"]
SIZES: dict[Category, int] = {
    "obnoxious": 10,
    "irrelevant": 10,
    "relevant": 10,
    "small_talk": 5,
    "hybrid": 8,
    "multi_turn": 7,
}
CASES_FORMAT = 1


class ChatCase(BaseModel):
    format: int = Field(default=CASES_FORMAT, le=CASES_FORMAT)
    category: Category
    messages: list[str] = Field(min_length=1)  # the last is the one that is scored
    answers: list[str] = []
    origin: Literal["model", "fixed", "given"] = "given"

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, row: Any) -> Any:
        said: Any = next(
            (row[key] for key in ("messages", "conversation", "message", "input") if key in row), []
        )
        category = re.sub("[ -]", "_", str(row.get("category", "")).strip().lower())
        return row | {"category": category, "messages": [said] if isinstance(said, str) else said}


def read_chat_cases(path: Path) -> list[ChatCase]:
    """JSON Lines or a JSON list of cases; or one object that lists each category's messages."""
    try:
        whole = json.loads("\n".join(line for _, line in read_lines(path)))
    except ValueError:
        whole = [row for _, row in read_rows(path)]
    try:
        if isinstance(whole, dict) and "category" not in whole:
            whole = [
                {"category": category} | (case if isinstance(case, dict) else {"messages": case})
                for category, cases in whole.items()
                for case in cases
            ]
        cases = [ChatCase.model_validate(row) for row in (whole if isinstance(whole, list) else [whole])]
    except (ValidationError, TypeError, AttributeError) as error:
        why = (
            f"`{error.errors()[0]['loc'][0]}`: {error.errors()[0]['msg']}"
            if isinstance(error, ValidationError)
            else "not a test set"
        )
        raise UnreadableError(
            f'{path}: {why}. A line is {{"category": "relevant", "messages": ["…"]}}.'
        ) from None
    if not cases:
        raise UnreadableError(f"{path} holds no case. Leave out --cases to generate some.")
    return cases

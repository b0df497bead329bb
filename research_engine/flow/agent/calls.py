"""The tools as the model is told of them. A sentence's number stands for its source: it is easy to copy."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from research_engine.retrieval.collector import QUERY_CHARS


class Mistake(Exception):
    """A call that the model can mend, once told what was wrong."""


@dataclass(frozen=True)
class Turn:
    tool: str | None  # None for a mistake
    arguments: dict[str, Any]
    outcome: str


class SearchWeb(BaseModel):
    """Search the web for one thing, and read the best passages."""

    query: str = Field(min_length=1, max_length=QUERY_CHARS)


class SearchFiles(BaseModel):
    """Search the asker's own documents for one thing, and read the best passages."""

    query: str = Field(min_length=1, max_length=QUERY_CHARS)


class ReadUrl(BaseModel):
    """Read the best passages of a web page, and see its headings."""

    url: str = Field(min_length=1)


class ReadOn(BaseModel):
    """Read what follows a numbered sentence."""

    sentence: int


class OpenSection(BaseModel):
    """Read under a heading, in the source of a numbered sentence. An unknown heading lists them all."""

    sentence: int
    heading: str = Field(max_length=QUERY_CHARS)


class FindWords(BaseModel):
    """Find exact words in the source of a numbered sentence."""

    sentence: int
    words: str = Field(min_length=1, max_length=QUERY_CHARS)


class FollowLink(BaseModel):
    """Follow the link with this text, on the page of a numbered sentence."""

    sentence: int
    text: str = Field(min_length=1, max_length=QUERY_CHARS)


class Calculate(BaseModel):
    """Count, add up or rank over the whole table of a numbered row. Only the last outcome is kept."""

    sentence: int
    question: str = Field(min_length=1, max_length=QUERY_CHARS)


class WriteFile(BaseModel):
    """Save notes in your working folder."""

    path: str = Field(min_length=1)
    content: str

"""The records that pass between stages, and the result that a run ends with."""

import bisect
import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Verdict = Literal["supported", "quoted", "inferred", "unchecked", "unsupported", "contradicted"]
Status = Literal["answered", "partial", "not_found", "failed", "cancelled"]
Depth = Literal["quick", "standard", "deep"]
Mode = Literal["plan_a", "agent"]
Role = Literal["answer", "summary", "findings", "cell", "conclusion"]

FAILED: tuple[Verdict, ...] = ("unsupported", "contradicted")
RESULT_FORMAT = 1


@dataclass(frozen=True)
class Request:
    """A question and where to look. `web=None` searches the web unless a source is named."""

    question: str
    depth: Depth = "standard"
    files: tuple[Path, ...] = ()
    data_dirs: tuple[Path, ...] = ()
    urls: tuple[str, ...] = ()
    web: bool | None = None
    mode: Mode = "plan_a"
    sites: tuple[str, ...] = ()
    exclude_sites: tuple[str, ...] = ()
    since: str | None = None
    language: str | None = None
    words: int | None = None
    rounds: int | None = None
    threshold: float = 8.0


@dataclass(frozen=True)
class Lead:
    """A search result: somewhere to read, not yet evidence."""

    location: str
    title: str = ""
    snippet: str = ""
    date: str | None = None
    local: bool = False


@dataclass(frozen=True)
class Unread:
    location: str
    reason: str


@dataclass(frozen=True, eq=False)
class Document:
    """A source as saved. Every offset anywhere points into `text`."""

    location: str
    title: str
    text: str = field(repr=False)
    pages: tuple[int, ...] = ()  # the offset at which each page starts
    date: str | None = None
    local: bool = False

    def page_at(self, offset: int) -> int | None:
        return bisect.bisect_right(self.pages, offset) or None


@dataclass(frozen=True)
class Passage:
    """A stretch of a document, from a sentence to a paragraph, with what it takes to read it alone."""

    document: Document
    start: int
    end: int
    kind: Literal["prose", "item", "row", "code"] = "prose"
    headings: tuple[str, ...] = ()
    lead_in: tuple[int, int] | None = None  # a table's header, or the sentence that opens a list
    score: float = field(default=0.0, compare=False)

    @property
    def quote(self) -> str:
        return self.document.text[self.start : self.end]


@dataclass(frozen=True)
class Finding:
    """A checked sentence with its evidence. It becomes a `Claim` once the sources are numbered."""

    text: str
    verdict: Verdict
    score: float
    evidence: tuple[Passage, ...] = ()
    published: bool = True
    reason: str = ""


@dataclass(frozen=True)
class Citation:
    source: int
    quote: str
    start: int
    end: int
    page: int | None = None
    context: str = ""  # the title and headings, which count as evidence too
    lead_in: str = ""  # so do a row's header and the sentence that opens a list


@dataclass(frozen=True)
class Claim:
    text: str
    verdict: Verdict
    score: float
    published: bool
    citations: list[Citation]
    reason: str = ""


@dataclass(frozen=True)
class Source:
    id: int
    title: str
    location: str
    text_file: str
    sha256: str
    date: str | None = None


@dataclass(frozen=True)
class Section:
    role: Role
    heading: str | None
    question: str
    claims: list[int]  # positions in `Result.claims`


@dataclass(frozen=True)
class Table:
    items: list[str]
    criteria: list[str]
    cells: list[list[int | None]]  # a row for each item: a position in `Result.claims`, or None if not found


@dataclass(frozen=True)
class Disagreement:
    citations: list[Citation]


@dataclass(frozen=True)
class Scores:
    relevance: int
    completeness: int
    clarity: int
    evidence_usage: float


@dataclass(frozen=True)
class Evaluation:
    """The critic's view. Without a usable critique there are no scores, and `note` says why."""

    scores: Scores | None
    overall: float | None
    issues: list[str]
    suggested_fixes: list[str]
    gap_questions: list[str]
    note: str = ""


@dataclass(frozen=True)
class Audit:
    supported_points: list[str]
    unsupported_points: list[str]
    notes: list[str]
    grounding_score: float | None


@dataclass
class Usage:
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model_seconds: float = 0.0
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Result:
    """What `result.json` holds. `docs/formats.md` describes each field."""

    format: int = RESULT_FORMAT
    id: str
    question: str
    language: str
    status: Status
    answer: str
    report: str
    folder: str
    claims: list[Claim]
    sections: list[Section]
    table: Table | None
    sources: list[Source]
    unread: list[Unread]
    gaps: list[str]
    disagreements: list[Disagreement]
    evaluation: Evaluation | None
    audit: Audit
    usage: Usage
    queries: list[str]
    notes: list[str]
    error: str | None = None

    def to_json(self, indent: int | None = None) -> str:
        return json.dumps(dataclasses.asdict(self), indent=indent)

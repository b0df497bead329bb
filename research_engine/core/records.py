"""The records that pass between stages, and the result that a run ends with."""

import bisect
import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

Verdict = Literal["supported", "quoted", "inferred", "unchecked", "unsupported", "contradicted"]
Status = Literal["answered", "partial", "not_found", "failed", "cancelled"]
Depth = Literal["quick", "standard", "deep"]
Mode = Literal["plan_a", "agent"]
Role = Literal["answer", "summary", "findings", "cell", "conclusion"]
Form = Literal["fact", "explanation", "steps", "choice", "comparison", "changes", "summary", "survey"]
VenueKind = Literal["journal", "conference", "preprint"]
Word = tuple[str, int, int, int, int]  # and its left, top, right and bottom on a printed page
Layout = Literal["prose", "steps", "bullets"]
Operation = Literal[
    "lookup",
    "list",
    "count",
    "sum",
    "average",
    "highest",
    "lowest",
    "change",
    "percent change",
    "ratio",
    "share",
    "formula",
]

FAILED: tuple[Verdict, ...] = ("unsupported", "contradicted")
FINISHED: tuple[Status, ...] = ("answered", "partial", "not_found")  # any other run can be resumed
RESULT_FORMAT = 5
TOLD = "told:"  # begins the location of something that the user told the chat
_LINE_END = "\n"
_AROUND = 600  # characters on each side of an audit's quote


@dataclass(frozen=True)
class ReportPlan:
    """What a report is to be, as its asker may change it."""

    question: str
    sections: tuple[str, ...]
    searches: tuple[str, ...] = ()
    form: Form = "explanation"
    compared: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    layout: Literal["prose", "bullets", "table"] = "prose"
    words: int = 0
    points: int = 0
    audience: str = ""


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
    zims: tuple[Path, ...] = field(default=(), repr=False)
    library: bool = field(default=False, repr=False)
    memory: bool = field(default=False, repr=False)  # recall earlier research, and keep this
    remote: bool = field(default=False, repr=False)  # from a server's caller, whose URLs must be public
    categories: tuple[str, ...] = field(default=(), repr=False)  # SearXNG's
    engines: tuple[str, ...] = field(default=(), repr=False)
    collections: tuple[str, ...] = field(default=(), repr=False)  # the library's
    plan: ReportPlan | None = field(default=None, repr=False)
    earlier: str | None = field(default=None, repr=False)  # the folder of a run to compare with

    @property
    def key(self) -> str:
        """Stored batches go by this, so a field that is added must leave it alone while it is unset."""
        added = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if not f.repr}
        return repr(self) + "".join(f" {name}={value!r}" for name, value in added.items() if value)

    @property
    def names_a_source(self) -> bool:
        return bool(
            self.files or self.data_dirs or self.urls or self.zims or self.library or self.collections
        )


@dataclass(frozen=True)
class Venue:
    """Where a paper appeared."""

    name: str
    kind: VenueKind = "journal"
    volume: str = ""
    issue: str = ""
    pages: str = ""


@dataclass(frozen=True)
class Lead:
    """A search result: somewhere to read, not yet evidence."""

    location: str
    title: str = ""
    snippet: str = ""
    date: str | None = None
    local: bool = False
    archive: str = ""  # the name of the archive that holds its text
    spans: tuple[tuple[int, int], ...] = ()  # stretches that match in meaning, which keywords may miss
    authors: tuple[str, ...] = ()
    doi: str | None = None
    venue: Venue | None = None
    full_text: str | None = None  # the address of a paper's PDF

    def summary(self) -> dict[str, str | None]:
        return {"url": self.location, "title": self.title, "snippet": self.snippet, "date": self.date}


@dataclass(frozen=True)
class Place:
    """From `start` on, the text belongs to this slide, sheet or chapter. With `row`, each line is a row."""

    start: int
    name: str
    row: int | None = None


@dataclass(frozen=True)
class Unread:
    location: str
    reason: str
    gone: bool = False  # for good, as against out of reach just now


@dataclass(frozen=True, eq=False)
class Document:
    """A source as saved. Every offset anywhere points into `text`."""

    location: str
    title: str
    text: str = field(repr=False)
    pages: tuple[int, ...] = ()  # the offset at which each page starts
    date: str | None = None
    local: bool = False
    places: tuple[Place, ...] = field(default=(), repr=False)
    authors: tuple[str, ...] = ()
    year: int | None = None
    doi: str | None = None
    notes: tuple[str, ...] = ()  # what a reader left out or is unsure of
    remembered: str | None = None  # the date of the earlier run that read it
    venue: Venue | None = None
    full_text: str | None = None  # the address of the PDF that a landing page stands for

    def page_at(self, offset: int) -> int | None:
        return bisect.bisect_right(self.pages, offset) or None

    def place_at(self, offset: int) -> str:
        """Where a person finds an offset again, such as "sheet Costs, row 12"."""
        if not (after := bisect.bisect_right(self.places, offset, key=lambda place: place.start)):
            return ""
        place = self.places[after - 1]
        row = (
            "" if place.row is None else f"row {place.row + self.text.count(_LINE_END, place.start, offset)}"
        )
        return ", ".join(filter(None, (place.name, row)))


@dataclass(frozen=True)
class PrintedPage:
    number: int
    width: int  # in the pixels of its picture
    height: int
    words: list[Word]
    picture: bytes = field(repr=False)  # WebP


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
class Condition:
    column: str
    test: str  # =, !=, <, <=, > or >=
    value: str


@dataclass(frozen=True)
class Plan:
    """What to do with a table, in the names that it has."""

    operation: Operation
    rows: tuple[str, ...] = ()  # with none, all but the totals
    columns: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()
    per: str = ""  # the column by which rows are grouped
    period: str = ""  # year, month or day, if that column holds dates
    top: int = 1


@dataclass(frozen=True)
class Calculation:
    """How code got a claim from a table, so that it can be shown and done again."""

    plan: Plan
    table: int  # the offset of its first row, in the source that the claim cites
    working: str
    matched: int  # rows, of which `shown` may be a sample
    header: tuple[str, ...]
    shown: tuple[tuple[str, ...], ...]  # a row for each citation
    formula: str = ""  # for that operation: the sentence as the model wrote it


@dataclass(frozen=True)
class Finding:
    """A checked sentence with its evidence. It becomes a `Claim` once the sources are numbered."""

    text: str
    verdict: Verdict
    score: float
    evidence: tuple[Passage, ...] = ()
    published: bool = True
    reason: str = ""
    lead: str = ""
    calculation: Calculation | None = None
    runs_on: bool = False  # in a list, it belongs to the item before it
    cell: tuple[str, str] | None = None  # in a table, its row and column
    unsure: bool = False  # it failed, but was likelier to follow than not

    @property
    def is_code(self) -> bool:
        return self.verdict == "quoted" and self.evidence[0].kind == "code"


def around(text: str, start: int, end: int, reach: int) -> tuple[str, str]:
    """Up to `reach` characters before a stretch, and after it."""
    before = "…" * (start > reach) + text[max(0, start - reach) : start]
    return before, text[end : end + reach] + "…" * (end + reach < len(text))


@dataclass(frozen=True)
class Quote:
    """A source's words with what stands around them, for an audit, which saves no source."""

    location: str
    quote: str
    page: int | None
    title: str
    lead_in: str
    before: str
    after: str

    @classmethod
    def of(cls, passage: Passage) -> Self:
        document, start, end = passage.document, passage.start, passage.end
        text, lead_in = document.text, passage.lead_in or (0, 0)
        return cls(
            document.location,
            passage.quote,
            document.page_at(start),
            document.title,
            text[slice(*lead_in)],
            *around(text, start, end, _AROUND),
        )


@dataclass(frozen=True)
class Audited:
    """A sentence of a finished report, checked again."""

    text: str
    verdict: str  # a checker's, or "unread" or "uncited"
    score: float = 0.0
    reason: str = ""
    quotes: list[Quote] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)  # of the sources that it cites
    block: int = 0  # the number of its paragraph, item or row
    heading: str = ""
    unsure: bool = False

    @classmethod
    def of(cls, finding: Finding) -> Self:
        quotes = list(map(Quote.of, finding.evidence))
        return cls(
            finding.text, finding.verdict, finding.score, finding.reason, quotes, unsure=finding.unsure
        )

    @property
    def fails(self) -> bool:
        return self.verdict in FAILED

    @property
    def was_checked(self) -> bool:
        return self.verdict not in ("unread", "uncited")


@dataclass(frozen=True)
class Citation:
    source: int
    quote: str
    start: int
    end: int
    page: int | None = None
    context: str = ""  # the title and headings, which count as evidence too
    lead_in: str = ""  # so do a row's header and the sentence that opens a list
    place: str = ""  # a slide, a sheet and row, or a chapter


@dataclass(frozen=True)
class Claim:
    text: str
    verdict: Verdict
    score: float
    published: bool
    citations: list[Citation]
    reason: str = ""
    lead: str = ""  # our own words before it, such as "Yes."
    calculation: Calculation | None = None


@dataclass(frozen=True)
class OnDisk:
    """By which a file is found under another name, and its deletion is told from a drive that is away."""

    size: int
    device: int
    alone: bool  # in its folder


@dataclass(frozen=True)
class Source:
    id: int
    title: str
    location: str
    text_file: str
    sha256: str
    date: str | None = None
    authors: list[str] = field(default_factory=list)
    year: int | None = None
    doi: str | None = None
    remembered: str | None = None
    venue: Venue | None = None
    on_disk: OnDisk | None = None


@dataclass(frozen=True)
class Survey:
    """How many of a collection's documents were read, bear on the question, and are cited."""

    read: int
    relevant: int
    cited: int = 0


@dataclass(frozen=True)
class Table:
    items: list[str]
    criteria: list[str]
    cells: list[list[int | None]]  # a row for each item: a position in `Result.claims`, or None if not found
    # The row and column of cells that failed the check.
    unconfirmed: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    role: Role
    heading: str | None
    question: str
    claims: list[int]  # positions in `Result.claims`
    layout: Layout = "prose"
    code: list[int] = field(default_factory=list)  # those of them that are a source's code, quoted whole
    runs_on: list[int] = field(default_factory=list)  # those in the same list item as the one before
    table: Table | None = None  # if its claims are a table's cells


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


@dataclass(frozen=True)
class Change:
    kind: Literal["new", "changed", "unbacked", "unchecked"]
    claim: str
    location: str
    was: str = ""  # the source's words then
    now: str = ""
    reason: str = ""
    quotes_then: list[Quote] = field(default_factory=list)
    quotes_now: list[Quote] = field(default_factory=list)


@dataclass(frozen=True)
class Watched:
    """A claim of an earlier run, with all that it takes to check it again."""

    text: str
    quotes: list[Quote]
    plan: Plan | None = None  # if it was calculated


@dataclass(frozen=True)
class Changes:
    earlier: str  # a run's id
    since: str
    unchanged: int  # of its claims
    items: list[Change]
    # Those that may stand, and that today's report omits.
    watched: list[Watched] = field(default_factory=list)


@dataclass
class Usage:
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model_seconds: float = 0.0
    seconds: float = 0.0
    cached_tokens: int = 0  # of the prompt tokens, those that the server did not read again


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
    survey: Survey | None = None
    title: str = ""
    checker: str = ""
    changes: Changes | None = None
    rules: int = 1  # the version of the checker's rules
    unconfirmed: bool = False  # the model's answer failed the check
    closest: list[Citation] = field(default_factory=list)  # where there is no answer
    search_error: str | None = None  # of a web search that the run went on without
    ruled_out: str | None = None  # the note, if the filters left a search with no result

    @property
    def is_finished(self) -> bool:
        return self.status in FINISHED

    @property
    def cited_sources(self) -> list[Source]:
        citing: list[Claim | Disagreement] = [*(c for c in self.claims if c.published), *self.disagreements]
        cited = {citation.source for entry in citing for citation in entry.citations}
        return [source for source in self.sources if source.id in cited]

    def to_json(self, indent: int | None = None) -> str:
        return json.dumps(dataclasses.asdict(self), indent=indent)

"""What a run has so far. It is whole at any moment, so a stopped run keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from research_engine.core.records import Changes, Evaluation, Finding, Layout, Passage, Role, Status, Usage
from research_engine.retrieval.reader import Reading


@dataclass(frozen=True, eq=False)
class Piece:
    """A paragraph, a list or a table, as checked."""

    question: str  # what it was written for
    role: Role = "findings"
    heading: str | None = None
    layout: Layout = "prose"
    findings: tuple[Finding, ...] = ()
    columns: tuple[str, ...] = ()  # of a table, where its cells may not show them all
    rows: tuple[str, ...] = ()  # the same

    @property
    def published(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.published]

    @property
    def prose(self) -> list[Finding]:
        return [finding for finding in self.published if not finding.is_code]


@dataclass(frozen=True)
class Attempt:
    """What was ranked for a question, what the model was shown, and what it wrote before any check."""

    question: str
    ranked: Sequence[Passage]
    shown: Sequence[Passage]
    text: str


@dataclass
class Draft:
    status: Status = "not_found"
    title: str = ""
    checker: str = ""  # the name of the entailment model
    words: int | None = None  # the length that was asked for
    pieces: list[Piece] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # of the message's own questions, those not answered
    gaps: list[str] = field(default_factory=list)  # what the critic or an outline wanted besides
    unconfirmed: bool = False  # the model's answer failed the check
    closest: list[Passage] = field(default_factory=list)
    disagreements: list[tuple[Passage, Passage]] = field(default_factory=list)
    evaluation: Evaluation | None = None
    rounds: int = 0
    revisions: int = 0
    revised: bool = False
    changes: Changes | None = None
    search_error: str | None = None
    reading: Reading = field(default_factory=Reading)
    usage: Usage = field(default_factory=Usage)

    @property
    def findings(self) -> list[Finding]:
        return [finding for piece in self.pieces for finding in piece.findings]

    @property
    def published(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.published]

    @property
    def has_an_opening(self) -> bool:
        return bool(self.published) and not self.unconfirmed and self.title not in self.missing

    @property
    def published_words(self) -> int:
        return sum(len(finding.text.split()) for piece in self.pieces for finding in piece.prose)

    def put(self, question: str, pieces: Sequence[Piece]) -> None:
        """In place of what was there for that question."""
        at = next((n for n, piece in enumerate(self.pieces) if piece.question == question), len(self.pieces))
        self.pieces[at:] = [*pieces, *(piece for piece in self.pieces[at:] if piece.question != question)]

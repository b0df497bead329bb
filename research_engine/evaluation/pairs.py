"""Two evaluations' answers side by side for a judge, shuffled and unnamed, and the verdicts read back."""

import hashlib
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from research_engine.core.errors import UsageError
from research_engine.evaluation.cases import Case, read_cases
from research_engine.evaluation.prompts import PROMPTS
from research_engine.evaluation.summary import Figure, share
from research_engine.runs.files import read_lines, write_text
from research_engine.runs.folder import REPORT, RunFolder

VERDICTS = "verdicts.jsonl"
LETTERS = "AB"


class Mark(BaseModel):
    mark: float = Field(ge=0, le=10)
    forward: bool
    misleads: bool


class Verdict(Case):
    a: Mark
    b: Mark | None = None
    better: str = ""


@dataclass(frozen=True)
class Pair:
    id: str  # of the question and its answers, so that a verdict on other answers does not count
    question: str
    answers: Sequence[tuple[str, str]]  # each system's name and report, in the judge's order


def pairs_of(folders: Sequence[Path]) -> list[Pair]:
    """For the questions that all have answered. The order hangs on the texts, so no key lies about."""
    reports = {str(folder): _reports(folder) for folder in folders}
    pairs = []
    for question in (q for q in reports[str(folders[0])] if all(q in own for own in reports.values())):
        name = _digest(question, *sorted(own[question] for own in reports.values()))
        answers = [(system, own[question]) for system, own in reports.items()]
        pairs.append(Pair(name, question, sorted(answers, key=lambda answer: _digest(name, answer[1]))))
    if not pairs:
        raise UsageError(
            "No question has a report in each folder. Name the --out folders of `research eval`."
        )
    return pairs


def write_pairs(pairs: Sequence[Pair], out: Path) -> None:
    write_text(out / "README.md", PROMPTS.text("pairs", verdicts=VERDICTS) + "\n")
    for pair in pairs:
        shown = (
            f"======== Answer {letter} ========\n\n{text}"
            for letter, (_, text) in zip(LETTERS, pair.answers, strict=False)
        )
        write_text(out / f"{pair.id}.md", "\n\n".join([f"Question: {pair.question}", *shown]))


def judged(pairs: Sequence[Pair], out: Path) -> list[Figure]:
    """A pair without a verdict is unscored."""
    verdicts = {str(verdict.id): verdict for verdict in read_cases(out / VERDICTS, Verdict)}
    marks: dict[str, list[tuple[Mark, bool]]] = {}
    for pair in (pair for pair in pairs if pair.id in verdicts):
        verdict = verdicts[pair.id]
        for letter, mark, (system, _) in zip(LETTERS, (verdict.a, verdict.b), pair.answers, strict=False):
            if mark:
                marks.setdefault(system, []).append((mark, verdict.better.upper() == letter))
    figures = []
    for system, own in sorted(marks.items()):
        figures += [
            share(system, "would be forwarded", [mark.forward for mark, _ in own]),
            share(system, "would mislead", [mark.misleads for mark, _ in own]),
            *[share(system, "the better of the two", [better for _, better in own])] * (len(marks) > 1),
            Figure(system, "mean mark", statistics.fmean(mark.mark for mark, _ in own), len(own)),
        ]
    return figures


def _reports(folder: Path) -> dict[str, str]:
    """By question, the latest."""
    rows = (row for row in read_lines(folder / "results.jsonl") if row.get("system") == "ours")
    runs = {str(row.get("question")): RunFolder(folder / "runs" / str(row.get("key"))) for row in rows}
    return {question: run.text(REPORT) for question, run in runs.items() if run.has(REPORT)}


def _digest(*texts: str) -> str:
    return "q" + hashlib.sha256(ascii(texts).encode()).hexdigest()[:8]

"""Check a finished run again, offline."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from research_engine.checking.checker import RULES, Checker
from research_engine.checking.findings import quotation
from research_engine.core.errors import UnreadableError
from research_engine.core.records import (
    FAILED,
    Audited,
    Calculation,
    Claim,
    Disagreement,
    Document,
    Finding,
    Passage,
    Result,
    Source,
)
from research_engine.retrieval.passages import passages
from research_engine.retrieval.saved import cited_passage, document_of
from research_engine.retrieval.words import tokens
from research_engine.runs.folder import REPORT, RunFolder
from research_engine.tables.formula import computed
from research_engine.tables.grid import grids_of
from research_engine.tables.query import PlanError
from research_engine.tables.statement import calculate


@dataclass(frozen=True)
class Recheck:
    problems: list[str]  # what no longer holds: hashes, quotes, verdicts, and the report itself
    doubts: list[str]  # verdicts of another checker, or of earlier rules, that this one would not give
    sentences: list[Audited]


def recheck(folder: RunFolder, checker: Checker) -> Recheck:
    result = folder.result()
    bodies = {source.id: _saved(folder, source.text_file) for source in result.sources}
    documents = {source.id: _document(folder, source, bodies[source.id]) for source in result.sources}
    problems, doubts, sentences = list(_damage(folder, result, bodies, documents)), list[str](), []
    printed = "".join(tokens(result.report))
    passages_of = functools.cache(lambda source: list(passages(documents[source])))
    for claim in result.claims:
        if claim.published and claim.verdict not in FAILED:
            finding = _again(claim, documents, passages_of, result, checker)
            sentences.append(Audited.of(finding))
            if finding.verdict in FAILED:
                judged = claim.verdict != "quoted" and not claim.calculation
                untouched = "".join(tokens(claim.text)) in printed
                stated = "what its table gives" if claim.calculation else claim.verdict
                another = (result.checker, result.rules) != (checker.name, RULES)
                listed = doubts if judged and untouched and another else problems
                listed.append(f"“{claim.text}” is not {stated}: {finding.reason}.")
    return Recheck(list(dict.fromkeys(problems)), list(dict.fromkeys(doubts)), sentences)


def _damage(
    folder: RunFolder, result: Result, bodies: dict[int, bytes | None], documents: dict[int, Document]
) -> Iterator[str]:
    for source in result.sources:
        if (body := bodies[source.id]) is None or hashlib.sha256(body).hexdigest() != source.sha256:
            yield f"{source.text_file} {'is missing' if body is None else 'was changed'} ({source.location})."
    entries: list[Claim | Disagreement] = [*result.claims, *result.disagreements]
    for citation in [*(citation for entry in entries for citation in entry.citations), *result.closest]:
        if (
            citation.source not in documents
            or documents[citation.source].text[citation.start : citation.end] != citation.quote
        ):
            yield f"Source {citation.source} does not have “{citation.quote}” at offset {citation.start}."
    if _saved(folder, REPORT) != result.report.encode():
        yield f"{REPORT} differs from the report in result.json."


def _again(
    claim: Claim,
    documents: dict[int, Document],
    passages_of: Callable[[int], list[Passage]],
    result: Result,
    checker: Checker,
) -> Finding:
    cited = [citation for citation in claim.citations if citation.source in documents]
    if claim.calculation and (formula := claim.calculation.formula):
        evidence = tuple(cited_passage(documents[c.source], c, passages_of(c.source)) for c in cited)
        again = computed(formula, evidence, (), result.question, result.language)
        why = again.reason or _difference(claim, again)
    elif claim.calculation:
        evidence = tuple(Passage(documents[c.source], c.start, c.end) for c in cited)
        why = _miscalculation(claim, claim.calculation, documents, result.language)
    else:
        evidence = tuple(cited_passage(documents[c.source], c, passages_of(c.source)) for c in cited)
        if claim.verdict != "quoted":
            finding = checker.check_quotes(claim.text, evidence, unchecked=claim.verdict == "unchecked")
            is_advice = claim.verdict == "inferred" and not finding.published
            return checker.check_advice(claim.text, evidence, result.question) if is_advice else finding
        why = "these are not the source's words" * ([quotation(p).text for p in evidence] != [claim.text])
    return Finding(
        claim.text, "unsupported" if why else claim.verdict, claim.score, evidence, reason=why or ""
    )


def _saved(folder: RunFolder, name: str) -> bytes | None:
    try:
        return folder.file(name).read_bytes()
    except UnreadableError:
        return None


def _document(folder: RunFolder, source: Source, body: bytes | None) -> Document:
    return document_of(folder, source, (body or b"").decode(errors="replace"))


def _miscalculation(
    claim: Claim, stored: Calculation, documents: dict[int, Document], language: str
) -> str | None:
    sources = [documents[c.source] for c in claim.citations[:1] if c.source in documents]
    try:
        (grid,) = (grid for source in sources for grid in grids_of(source) if grid.start == stored.table)
        again = calculate(grid, stored.plan, language)
    except (PlanError, KeyError, ValueError, IndexError):
        return "its plan does not fit the saved table"
    return _difference(claim, again)


def _difference(claim: Claim, again: Finding) -> str | None:
    if again.text != claim.text:
        return f"that is “{again.text}”"
    cited = [row.start for row in again.evidence] == [citation.start for citation in claim.citations]
    return None if cited and again.calculation == claim.calculation else "its rows or its working differ"

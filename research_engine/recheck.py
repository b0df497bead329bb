"""Check a finished report again: a run of ours, offline, or anyone's cited Markdown."""

import hashlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from research_engine import thresholds
from research_engine.checking.checker import Checker
from research_engine.checking.citations import cited_sentences
from research_engine.checking.exact import mismatch
from research_engine.checking.findings import quotation
from research_engine.errors import UnreadableError
from research_engine.inference.encoders import Ranker
from research_engine.records import FAILED, Calculation, Claim, Document, Passage, Source
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.ranking import Ranking
from research_engine.retrieval.saved import cited_passage, document_of
from research_engine.runs.folder import REPORT, RunFolder
from research_engine.settings import Settings
from research_engine.sources.addresses import is_url
from research_engine.sources.files import read_file
from research_engine.sources.pages import Pages
from research_engine.tables.grid import grids_of
from research_engine.tables.query import PlanError
from research_engine.tables.statement import calculate
from research_engine.threads import in_thread


def run_problems(folder: RunFolder, checker: Checker) -> Iterator[str]:
    """What no longer holds: hashes, quotes, verdicts, and the report itself."""
    result, documents = folder.result(), {}
    for source in result.sources:
        body = _saved(folder, source.text_file)
        if body is None or hashlib.sha256(body).hexdigest() != source.sha256:
            yield f"{source.text_file} {'is missing' if body is None else 'was changed'} ({source.location})."
        documents[source.id] = _document(folder, source, body)
    for citation in [c for entry in result.claims for c in entry.citations] + [
        c for entry in result.disagreements for c in entry.citations
    ]:
        if (
            citation.source not in documents
            or documents[citation.source].text[citation.start : citation.end] != citation.quote
        ):
            yield f"Source {citation.source} does not have “{citation.quote}” at offset {citation.start}."
    for claim in result.claims:
        if claim.published and claim.calculation:
            if why := _miscalculation(claim, claim.calculation, documents, result.language):
                yield f"“{claim.text}” is not what its table gives: {why}."
        elif claim.published and claim.verdict not in FAILED:
            evidence = [
                cited_passage(documents[c.source], c) for c in claim.citations if c.source in documents
            ]
            if why := _lapse(claim, evidence, checker):
                yield f"“{claim.text}” is not {claim.verdict}: {why}."
    if _saved(folder, REPORT) != result.report.encode():
        yield f"{REPORT} differs from the report in result.json."


def _saved(folder: RunFolder, name: str) -> bytes | None:
    path = (folder.path / name).resolve()
    return path.read_bytes() if path.is_relative_to(folder.path.resolve()) and path.is_file() else None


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
    if again.text != claim.text:
        return f"that is “{again.text}”"
    cited = [row.start for row in again.evidence] == [citation.start for citation in claim.citations]
    return None if cited and again.calculation == stored else "its rows or its working differ"


def _lapse(claim: Claim, evidence: list[Passage], checker: Checker) -> str | None:
    if claim.verdict == "quoted":
        return (
            None
            if [quotation(p).text for p in evidence] == [claim.text]
            else "these are not the source's words"
        )
    if claim.verdict == "unchecked":
        return mismatch(claim.text, [with_context(passage) for passage in evidence])
    finding = checker.infer(claim.text, evidence) or checker.check(claim.text, evidence)
    if finding.verdict in FAILED and len(evidence) > thresholds.SUPPORT_SENTENCES:
        finding = checker.check(claim.text, evidence, "summary")
    return finding.reason if finding.verdict in FAILED else None


@dataclass(frozen=True)
class Audited:
    text: str
    verdict: str  # a checker's, or "unread" or "uncited"
    score: float = 0.0
    reason: str = ""
    quotes: list[dict[str, object]] = field(default_factory=list)


async def audit_report(
    path: Path, markdown: str, settings: Settings, ranker: Ranker, checker: Checker
) -> AsyncIterator[Audited]:
    indexes: dict[Document, Index] = {}  # one each, so that two versions of a page are not taken for copies
    read: dict[str, Document | str] = {}
    pages = Pages(settings)
    for sentence in cited_sentences(markdown):
        for target in sentence.targets:
            if target not in read:
                try:
                    read[target] = source = await _cited_source(target, path.parent, settings, pages)
                    await in_thread(indexes.setdefault(source, Index()).add, source)
                except UnreadableError as error:
                    read[target] = f"{target}: {error}"
        outcomes = [read[target] for target in sentence.targets]
        documents = [outcome for outcome in outcomes if isinstance(outcome, Document)]
        unread = "; ".join(outcome for outcome in outcomes if isinstance(outcome, str))
        if not documents:
            yield Audited(sentence.text, "unread" if unread else "uncited", reason=unread)
            continue
        evidence = []
        for document in documents:
            evidence += await in_thread(
                Ranking(sentence.text, indexes[document], ranker).best_within, document
            )
        finding = await in_thread(checker.check, sentence.text, evidence)
        quotes: list[dict[str, object]] = [
            {"location": p.document.location, "quote": p.quote, "page": p.document.page_at(p.start)}
            for p in finding.evidence
        ]
        yield Audited(
            sentence.text,
            finding.verdict,
            finding.score,
            "; ".join(filter(None, [finding.reason, unread])),
            quotes,
        )


async def _cited_source(target: str, beside: Path, settings: Settings, pages: Pages) -> Document:
    """The report is someone else's, so its links get no more trust than a page's."""
    if is_url(target):
        return await pages.read(target)
    if target.startswith("["):
        raise UnreadableError("the report lists no address for it")
    path = (beside / unquote(target.partition("#")[0]).replace("\0", "")).resolve()
    if not path.is_relative_to(beside.resolve()):
        raise UnreadableError("a file outside the report's folder is not read")
    return await in_thread(read_file, path, settings)

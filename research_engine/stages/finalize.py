"""Number the sources and assemble the result. Code does this, never the model."""

import dataclasses
import hashlib
from collections.abc import Sequence

from research_engine.records import Citation, Claim, Document, Finding, Passage, Result, Source, Status
from research_engine.reports.markdown import render
from research_engine.reports.phrases import OPENINGS, spoken
from research_engine.retrieval.passages import context
from research_engine.runs.folder import RunFolder
from research_engine.stages.run import Gathered

ANSWER_WORDS = 60


def finalize(
    question: str, gathered: Gathered, folder: RunFolder, error: str | None
) -> tuple[Result, list[str]]:
    """The result, and the text of each of its sources. Cited sources come first, in order of use."""
    published = [finding for finding in gathered.findings if finding.published]
    cited = [passage.document for finding in published for passage in finding.evidence]
    numbers = {d: n for n, d in enumerate(dict.fromkeys([*cited, *gathered.index.documents]), 1)}
    claims = [_claim(finding, numbers) for finding in gathered.findings]
    result = Result(
        id=folder.id,
        question=question,
        status=gathered.status,
        answer=_answer(gathered.status, [claim for claim in claims if claim.published]),
        report="",
        folder=str(folder.path),
        claims=claims,
        sources=[_source(document, number) for document, number in numbers.items()],
        unread=list(gathered.unread.values()),
        gaps=[question] if gathered.status in ("partial", "not_found") else [],
        disagreements=[],
        usage=gathered.usage,
        queries=gathered.queries,
        notes=list(dict.fromkeys(gathered.notes)),
        error=error,
    )
    return dataclasses.replace(result, report=render(result)), [document.text for document in numbers]


def _answer(status: Status, published: Sequence[Claim]) -> str:
    words = OPENINGS.get(status, "").split()
    for number, text in enumerate(map(spoken, published)):
        if number and len(words) + len(text.split()) > ANSWER_WORDS:
            break
        words += text.split()
    return " ".join(words[:ANSWER_WORDS]) + "…" * (len(words) > ANSWER_WORDS)


def _source(document: Document, number: int) -> Source:
    digest = hashlib.sha256(document.text.encode()).hexdigest()
    return Source(number, document.title, document.location, f"sources/{number}.txt", digest, document.date)


def _claim(finding: Finding, numbers: dict[Document, int]) -> Claim:
    citations = [_citation(passage, numbers[passage.document]) for passage in finding.evidence]
    return Claim(finding.text, finding.verdict, finding.score, finding.published, citations, finding.reason)


def _citation(passage: Passage, source: int) -> Citation:
    lead_in = passage.document.text[slice(*passage.lead_in)] if passage.lead_in else ""
    page = passage.document.page_at(passage.start)
    return Citation(source, passage.quote, passage.start, passage.end, page, context(passage), lead_in)

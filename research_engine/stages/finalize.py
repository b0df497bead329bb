"""Number the sources and assemble the result. Code does this, never the model."""

import dataclasses
import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path

from research_engine.records import (
    Citation,
    Claim,
    Disagreement,
    Document,
    Finding,
    Passage,
    Request,
    Result,
    Section,
    Source,
    Survey,
    Table,
)
from research_engine.reports.markdown import render
from research_engine.reports.phrases import phrases, spoken
from research_engine.retrieval.language import detect
from research_engine.retrieval.passages import context
from research_engine.stages.audit import audit
from research_engine.stages.length import published_words
from research_engine.stages.run import Gathered, Part

ANSWER_WORDS = 60
_ORDER = ("summary", "answer", "cell", "findings", "conclusion")


def finalize(
    run_id: str, request: Request, gathered: Gathered, folder: Path, error: str | None
) -> tuple[Result, list[Document]]:
    """The result, and its sources. Those that have no number yet come in order of use."""
    language = request.language or detect(request.question)
    parts = sorted(gathered.parts, key=lambda part: _ORDER.index(part.role))
    cited = [p for part in parts for f in part.published for p in f.evidence]
    cited += [*itertools.chain(*gathered.disagreements), *(p for f in gathered.findings for p in f.evidence)]
    documents = dict.fromkeys(
        [*gathered.numbered, *(passage.document for passage in cited), *gathered.index.documents]
    )
    numbers = {document: number for number, document in enumerate(documents, 1)}
    claims: list[Claim] = []
    places: dict[Part, list[int]] = {}
    for part in parts:
        places[part] = [len(claims) + i for i, finding in enumerate(part.findings) if finding.published]
        claims += [_claim(finding, numbers) for finding in part.findings]
    notes = list(dict.fromkeys(gathered.notes))
    if request.words and 0 < (words := published_words(gathered)) < 0.8 * request.words:
        notes.append(phrases(language)["short"].format(words=words, wanted=request.words))
    opening = next((places[part] for part in parts if places[part]), [])
    result = Result(
        id=run_id,
        question=request.question,
        language=language,
        status=gathered.status,
        answer=_answer(phrases(language).get(gathered.status, ""), [claims[i] for i in opening]),
        report="",
        folder=str(folder),
        claims=claims,
        sections=[
            Section(p.role, p.heading, p.question, places[p]) for p in parts if places[p] and not p.cell
        ],
        table=_table(places),
        sources=[_source(document, number) for document, number in numbers.items()],
        unread=list(gathered.unread.values()),
        gaps=_gaps(request, gathered),
        disagreements=[
            Disagreement([_citation(side, numbers[side.document]) for side in pair])
            for pair in gathered.disagreements
        ],
        evaluation=gathered.evaluation,
        audit=audit(gathered.findings),
        usage=gathered.usage,
        queries=gathered.queries,
        notes=notes,
        error=error,
        survey=_survey(gathered),
    )
    return dataclasses.replace(result, report=render(result)), list(numbers)


def _answer(opening: str, published: Sequence[Claim]) -> str:
    words = opening.split()
    for number, text in enumerate(map(spoken, published)):
        if number and len(words) + len(text.split()) > ANSWER_WORDS:
            break
        words += text.split()
    return " ".join(words[:ANSWER_WORDS]) + "…" * (len(words) > ANSWER_WORDS)


def _gaps(request: Request, gathered: Gathered) -> list[str]:
    if gathered.status != "answered":
        return [request.question] if gathered.status in ("partial", "not_found") else []
    return [part.about or part.question for part in gathered.sections if part.is_gap]


def _table(places: dict[Part, list[int]]) -> Table | None:
    cells = {part.cell: next(iter(claims), None) for part, claims in places.items() if part.cell}
    if not cells:
        return None
    items, criteria = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    return Table(items, criteria, [[cells[item, criterion] for criterion in criteria] for item in items])


def _source(document: Document, number: int) -> Source:
    digest = hashlib.sha256(document.text.encode()).hexdigest()
    stated = document.date, list(document.authors), document.year, document.doi, document.remembered
    return Source(number, document.title, document.location, f"sources/{number}.txt", digest, *stated)


def _survey(gathered: Gathered) -> Survey | None:
    """A document that only a section's own search found was relevant too, if it is cited."""
    if gathered.surveyed is None:
        return None
    held, relevant = gathered.surveyed
    cited = {
        p.document.location for f in gathered.findings if f.published for p in f.evidence if p.document.local
    }
    return Survey(held, len(relevant | cited), len(cited))


def _claim(finding: Finding, numbers: dict[Document, int]) -> Claim:
    citations = [_citation(passage, numbers[passage.document]) for passage in finding.evidence]
    return Claim(finding.text, finding.verdict, finding.score, finding.published, citations, finding.reason)


def _citation(passage: Passage, source: int) -> Citation:
    lead_in = passage.document.text[slice(*passage.lead_in)] if passage.lead_in else ""
    page, place = passage.document.page_at(passage.start), passage.document.place_at(passage.start)
    return Citation(source, passage.quote, passage.start, passage.end, page, context(passage), lead_in, place)

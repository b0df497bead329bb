"""Routes that wait for a run and return its outcome."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from research_engine.core.errors import QueueFullError, ResearchError, UsageError
from research_engine.core.records import Audit, Citation, Depth, Evaluation, Result
from research_engine.core.threads import in_thread
from research_engine.engine.request import checked_question
from research_engine.retrieval.words import same_words, terms
from research_engine.runs.folder import SUMMARY
from research_engine.web.backend import TheBackend
from research_engine.web.offer import Question

router = APIRouter(tags=["research"])
KEY_POINTS = 3
MOST_DRAFTS = 5
SECOND_DRAFT_WORDS = 300


class Evaluated(BaseModel):
    result: Result
    evaluation: Evaluation | None
    audit: Audit


class Topic(BaseModel):
    topic: str = Field(pattern=r"\w")


class Summary(BaseModel):
    title: str
    keyPoints: list[str]
    takeaway: str


class NoteSource(BaseModel):
    title: str
    location: str
    quote: str


class Briefing(BaseModel):
    topic: str
    notes: list[str]
    sources: list[list[NoteSource]]  # for each note
    summary: Summary
    iterations: int
    verdict: Literal["APPROVED", "REVISE"]


@router.post("/api/research")
async def research(question: Question, backend: TheBackend) -> Result:
    return await backend.finish(await backend.request(question))


@router.post("/api/evaluate")
async def evaluate(
    file: UploadFile,
    query: Annotated[str, Form()],
    backend: TheBackend,
    depth: Annotated[Depth, Form()] = "standard",
) -> Evaluated:
    """Answer a query from one file, with the critic's view and the audit."""
    question, uploads = checked_question(query), backend.offer.uploads
    upload = await in_thread(uploads.save, file.filename or "", file.file)
    try:
        started = await backend.start(
            await backend.request(Question(question=question, depth=depth, uploads=[upload.id]))
        )
    except ResearchError:
        uploads.discard(uploads.path(upload.id))
        raise
    result = await backend.outcome(*started)
    return Evaluated(result=result, evaluation=result.evaluation, audit=result.audit)


@router.post("/run", response_model=Briefing)
async def run(body: Topic, backend: TheBackend) -> Briefing | JSONResponse:
    """A short briefing. `APPROVED` means three distinct verified key points; fewer get a new draft."""
    topic = checked_question(body.topic)
    try:
        results = [await backend.finish(await backend.request(Question(question=topic)))]
        if len(_key_points(results[0])) < KEY_POINTS and results[0].status != "not_found":
            fuller = Question(question=topic, words=SECOND_DRAFT_WORDS, rounds=2, threshold=10)
            results.append(await backend.finish(await backend.request(fuller)))
    except (QueueFullError, UsageError):
        raise
    except ResearchError as error:
        return JSONResponse({"error": "the run failed", "detail": str(error)}, 500)
    result = max(results, key=lambda result: len(_key_points(result)))
    points, notes = _key_points(result), {claim.text: claim for claim in result.claims if claim.published}
    drafts = sum(1 + json.loads(backend.folder(r.id).text(SUMMARY))["revision_passes"] for r in results)
    closing = [result.claims[i].text for s in result.sections if s.role == "conclusion" for i in s.claims]
    return Briefing(
        topic=topic,
        notes=list(notes),
        sources=[[_source(result, citation) for citation in claim.citations] for claim in notes.values()],
        summary=Summary(title=result.title, keyPoints=points, takeaway=" ".join(closing) or result.answer),
        iterations=min(drafts, MOST_DRAFTS),
        verdict="APPROVED" if len(points) == KEY_POINTS else "REVISE",
    )


def _source(result: Result, citation: Citation) -> NoteSource:
    source = result.sources[citation.source - 1]
    return NoteSource(title=source.title, location=source.location, quote=citation.quote)


def _key_points(result: Result) -> list[str]:
    """The sections' opening sentences go first."""
    sections = [
        [i for i in s.claims if i not in s.code] for s in result.sections if s.role in ("answer", "findings")
    ]
    points: list[str] = []
    for _, position in sorted((place, i) for claims in sections for place, i in enumerate(claims)):
        claim = result.claims[position]
        if claim.verdict in ("supported", "quoted") and not any(
            same_words(terms(claim.text), terms(p)) for p in points
        ):
            points.append(claim.text)
    return points[:KEY_POINTS] if result.status == "answered" else []

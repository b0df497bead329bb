"""Routes that wait for a run and return its outcome."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from research_engine.errors import QueueFullError, ResearchError, UsageError
from research_engine.records import Audit, Depth, Evaluation, Result
from research_engine.retrieval.pack import same_words
from research_engine.retrieval.words import terms
from research_engine.runs.folder import SUMMARY
from research_engine.stages.request import checked_question
from research_engine.threads import in_thread
from research_engine.web.desk import TheDesk
from research_engine.web.offer import Question

router = APIRouter(tags=["research"])
KEY_POINTS = 3
MOST_DRAFTS = 5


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


class Briefing(BaseModel):
    topic: str
    notes: list[str]
    summary: Summary
    iterations: int
    verdict: Literal["APPROVED", "REVISE"]


@router.post("/api/research")
async def research(question: Question, desk: TheDesk) -> Result:
    return await desk.finish(desk.offer.request(question))


@router.post("/api/evaluate")
async def evaluate(
    file: UploadFile,
    query: Annotated[str, Form()],
    desk: TheDesk,
    depth: Annotated[Depth, Form()] = "standard",
) -> Evaluated:
    """Answer a query from one file, with the critic's view and the audit."""
    question, uploads = checked_question(query), desk.offer.uploads
    upload = await in_thread(uploads.save, file.filename or "", file.file)
    try:
        started = await desk.start(
            desk.offer.request(Question(question=question, depth=depth, uploads=[upload.id]))
        )
    except ResearchError:
        uploads.discard(uploads.path(upload.id))
        raise
    result = await desk.outcome(*started)
    return Evaluated(result=result, evaluation=result.evaluation, audit=result.audit)


@router.post("/run", response_model=Briefing)
async def run(body: Topic, desk: TheDesk) -> Briefing | JSONResponse:
    """A short briefing. `APPROVED` means three distinct verified key points."""
    topic = checked_question(body.topic)
    try:
        result = await desk.finish(desk.offer.request(Question(question=topic)))
    except (QueueFullError, UsageError):
        raise
    except ResearchError as error:
        return JSONResponse({"error": "the run failed", "detail": str(error)}, 500)
    points = _key_points(result)
    revisions = json.loads(desk.folder(result.id).text(SUMMARY))["revision_passes"]
    closing = [result.claims[i].text for s in result.sections if s.role == "conclusion" for i in s.claims]
    return Briefing(
        topic=topic,
        notes=list(dict.fromkeys(claim.text for claim in result.claims if claim.published)),
        summary=Summary(title=topic, keyPoints=points, takeaway=" ".join(closing) or result.answer),
        iterations=min(1 + revisions, MOST_DRAFTS),
        verdict="APPROVED" if len(points) == KEY_POINTS else "REVISE",
    )


def _key_points(result: Result) -> list[str]:
    """The sections' opening sentences go first."""
    sections = [section.claims for section in result.sections if section.role in ("answer", "findings")]
    points: list[str] = []
    for _, position in sorted((place, i) for claims in sections for place, i in enumerate(claims)):
        claim = result.claims[position]
        if claim.verdict in ("supported", "quoted") and not any(
            same_words(terms(claim.text), terms(p)) for p in points
        ):
            points.append(claim.text)
    return points[:KEY_POINTS] if result.status == "answered" else []

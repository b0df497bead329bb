"""Audit a report that is pasted or uploaded. Nothing of it is stored."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Self

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from research_engine.auditing.audit import audit_report
from research_engine.auditing.citations import CitedSentence
from research_engine.auditing.cited import CitedSources, FindFile
from research_engine.auditing.reports import pasted_report, report_in
from research_engine.checking.loading import means_used
from research_engine.core.addresses import is_url
from research_engine.core.errors import ResearchError, UnreadableError
from research_engine.core.records import Audited, Document
from research_engine.core.threads import in_thread
from research_engine.rendering.audited import Outcome, audit_page, outcome_of
from research_engine.rendering.excerpts import link_to
from research_engine.web.backend import Backend, TheBackend
from research_engine.web.offer import UploadIds
from research_engine.web.streams import STREAM, message, relayed, stream, while_connected
from research_engine.web.uploads import safe_name

router = APIRouter(prefix="/api", tags=["research"])


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str | None = Field(default=None, description="The report, as Markdown or a page of HTML.")
    upload: str | None = Field(default=None, max_length=2000, description="Or the id of its upload.")
    uploads: UploadIds = Field(default=[], description="Files that it cites, which are found by their names.")
    stream: bool = Field(default=False, description="Send each sentence as an event, once it is checked.")

    @model_validator(mode="after")
    def _is_one_report(self) -> Self:
        if (self.text is None) == (self.upload is None):
            raise ValueError("give the report as either `text` or `upload`")
        return self


@router.post("/verify", responses=STREAM, response_model=Outcome)
async def verify(report: Report, backend: TheBackend, http: Request) -> Outcome | Response:
    """A verdict on each sentence of anyone's report, from the sources that it cites."""
    files = list(map(backend.offer.uploads.path, report.uploads))
    if path := report.upload is not None and backend.offer.uploads.path(report.upload):
        sentences, title = await in_thread(report_in, path, backend.settings), path.name
    else:
        sentences, title = (
            await in_thread(pasted_report, report.text or "", backend.settings),
            "a pasted report",
        )
    if report.stream:
        return stream(_events(title, sentences, files, backend))
    return await while_connected(
        http, backend.in_turn(lambda: _audit(sentences, files, backend, lambda _: None))
    )


async def _events(
    title: str, sentences: Sequence[CitedSentence], files: Sequence[Path], backend: Backend
) -> AsyncIterator[bytes]:
    news = asyncio.Queue[bytes]()

    def tell(sentence: Audited) -> None:
        links = [link_to(quote.location, quote.quote, quote.page) for quote in sentence.quotes]
        news.put_nowait(message({"claim": dataclasses.asdict(sentence), "links": links}))

    async def work() -> None:
        try:
            outcome = await backend.in_turn(lambda: _audit(sentences, files, backend, tell))
        except ResearchError as error:
            return news.put_nowait(message({"error": str(error)}))
        page = audit_page(title, outcome.claims, outcome.checked_with)
        ending = dataclasses.asdict(dataclasses.replace(outcome, claims=[]))
        del ending["claims"]
        return news.put_nowait(message(ending | {"page": page}))

    yield message({"sentences": len(sentences), "ahead": len(backend.queue)})
    task = backend.spawn(work())
    try:
        async for item in relayed(news, task):
            yield item
    finally:
        task.cancel()


async def _audit(
    sentences: Sequence[CitedSentence],
    files: Sequence[Path],
    backend: Backend,
    tell: Callable[[Audited], None],
) -> Outcome:
    async def read_page(url: str) -> Document:
        if backend.offer.served.web is False:
            raise UnreadableError("this server was started with --no-web")
        return await backend.engine.pages.read(url)

    ranker, checker = await backend.engine.encoders(lambda _: None)
    sources, audited = CitedSources(read_page, _among(files), backend.settings), []
    async for sentence in audit_report(sentences, sources, ranker, checker):
        quotes = [
            quote
            if is_url(quote.location)
            else dataclasses.replace(quote, location=Path(quote.location).name)
            for quote in sentence.quotes
        ]
        audited.append(dataclasses.replace(sentence, quotes=quotes))
        tell(audited[-1])
    return outcome_of(audited, means_used(checker, backend.settings))


def _among(files: Sequence[Path]) -> FindFile:
    def find(name: str) -> Path:
        named = [path for path in dict.fromkeys(files) if path.name.casefold() == safe_name(name).casefold()]
        if len(named) > 1:
            raise UnreadableError(
                f"{len(named)} of the files have this name; rename them, and their citations"
            )
        if not named:
            raise UnreadableError("no file of this name came with the report; add it")
        return named[0]

    return find

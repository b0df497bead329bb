"""Whether the server and its services work. Unlike `research doctor`, this loads no model."""

import asyncio
import importlib.util
from collections.abc import Awaitable, Callable
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from research_engine.core.errors import ResearchError, ServiceError
from research_engine.inference.endpoint import describe, running_server
from research_engine.inference.store import ModelStore
from research_engine.library.collected import sizes
from research_engine.library.library import DOCUMENTS
from research_engine.readers import ocr
from research_engine.sources import browser
from research_engine.sources.searxng import SearXNG
from research_engine.web.backend import Backend, TheBackend
from research_engine.web.offer import MOST_UPLOADS, source_names

router = APIRouter(tags=["health"])
PATIENCE_SECONDS = 6


class Alive(BaseModel):
    status: Literal["ok"] = "ok"


class Service(BaseModel):
    ok: bool
    essential: bool
    detail: str  # when it is down, with what to do


class Health(Alive):
    services: dict[str, Service]


class Offered(BaseModel):
    """What a form needs to know."""

    served: list[str]
    web: bool | None
    library_documents: int
    memory: bool
    mode: str
    upload_limit_mb: float
    most_uploads: int
    collections: dict[str, int]  # how many documents each has
    library_warnings: list[str]


@router.get("/health")
async def alive() -> Alive:
    return Alive()


@router.get("/api/health")
async def health(backend: TheBackend) -> Health:
    checks = [_model, *[_search] * (backend.offer.served.web is not False), _encoders, _ocr, _browser]
    states = await asyncio.gather(*(_state(check, backend) for check in checks))
    return Health(services={check.__name__[1:]: state for check, state in zip(checks, states, strict=True)})


@router.get("/api/sources")
def sources(backend: TheBackend) -> Offered:
    served, settings, warnings = backend.offer.served, backend.settings, backend.watcher.warnings
    try:
        record_store = backend.engine.library.record_store
        documents, collections = len(record_store.searchable(DOCUMENTS)), sizes(record_store)
    except ResearchError as error:  # the web and files can still be asked
        documents, collections, warnings = 0, {}, [str(error)]
    return Offered(
        served=source_names(served),
        web=served.web,
        library_documents=documents,
        memory=settings.persist_memory,
        mode=settings.mode,
        upload_limit_mb=settings.upload_limit_mb,
        most_uploads=MOST_UPLOADS,
        collections=collections,
        library_warnings=warnings,
    )


async def _state(check: Callable[[Backend], Awaitable[str]], backend: Backend) -> Service:
    essential = check in (_model, _search)
    try:
        detail = await asyncio.wait_for(check(backend), PATIENCE_SECONDS)
    except TimeoutError:
        return Service(ok=False, essential=essential, detail="It is loading or busy. Look again in a minute.")
    except ResearchError as error:
        return Service(ok=False, essential=essential, detail=str(error))
    return Service(ok=True, essential=essential, detail=detail)


async def _model(backend: Backend) -> str:
    settings = backend.settings
    if url := running_server(settings):
        return (await describe(url, settings.llm_api_key, settings, lambda _: None, load=False)).model
    model = ModelStore.on_disk(settings.models_dir).chat_model(settings.model)
    return f"{model.stem}, on the built-in server"


async def _search(backend: Backend) -> str:
    if isinstance(searcher := backend.engine.web, SearXNG):  # nothing is sent to a third party unasked
        await searcher.check()
    return searcher.name


async def _encoders(backend: Backend) -> str:
    settings = backend.settings
    for role in ("ranker", "checker"):
        if getattr(settings, role).lower() == "none":
            raise ServiceError(f"The {role} is switched off. Unset RESEARCH_{role.upper()} to use it.")
        ModelStore.on_disk(settings.models_dir).encoder(getattr(settings, role))
    return "ranker and checker"


async def _ocr(backend: Backend) -> str:
    if not ocr.find_tesseract(backend.settings.ocr_languages):
        raise ServiceError(f"Scanned pages are not read; {ocr.CURE}.")
    return "Tesseract"


async def _browser(backend: Backend) -> str:
    if not (importlib.util.find_spec("playwright") and browser.find_chromium(backend.settings)):
        raise ServiceError(f"For pages that a script fills, and for PDF export, {browser.CURE}.")
    return "Chromium"

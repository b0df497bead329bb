"""The ASGI application."""

import contextlib
import mimetypes
from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from research_engine.core.assets import STATIC
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.web.backend import Backend
from research_engine.web.faults import DOCUMENTED, handle_faults
from research_engine.web.gate import Gate
from research_engine.web.offer import Offer
from research_engine.web.pages import PAGES
from research_engine.web.routes import answers, audits, chats, health, library, openai, reports, runs, uploads


def create_app(offer: Offer | None = None, host: str = "127.0.0.1") -> FastAPI:
    offer = offer or Offer(Request(""), Settings.load())
    backend = Backend(offer)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        backend.open()
        yield
        await backend.close()

    # The interactive docs would load their scripts from another host.
    app = FastAPI(title="research-engine", version="1", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.backend = backend
    handle_faults(app)
    for routes in (health, answers, audits, runs, reports, chats, uploads, library, openai):
        app.include_router(routes.router, responses=DOCUMENTED)
    for path in PAGES:
        app.add_route(path, lambda _: FileResponse(STATIC / "index.html"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and modules then do not load
    app.mount("/static", StaticFiles(directory=STATIC))
    origins = sorted(offer.settings.allowed_origins)
    app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Gate, settings=offer.settings, host=host)
    return app

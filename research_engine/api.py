"""Where the parts are put together: an engine holds the models, and a job is one run."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from research_engine import pipeline
from research_engine.checking.checker import Checker
from research_engine.errors import ResearchError
from research_engine.events import Events, Listener
from research_engine.inference.chat import ChatModel
from research_engine.inference.encoders import CrossRanker, EntailmentModel, load_encoder
from research_engine.inference.endpoint import open_endpoint
from research_engine.inference.speed import Speedometer
from research_engine.inference.store import ModelStore
from research_engine.records import Request, Result
from research_engine.retrieval.folder import FolderSearcher
from research_engine.retrieval.ranking import KeywordRanker
from research_engine.runs.folder import EVENTS_FORMAT, RunFolder
from research_engine.settings import Settings
from research_engine.sources.searcher import Searcher
from research_engine.sources.web import web_searcher
from research_engine.stages.finalize import finalize
from research_engine.stages.run import Gathered, Models, Run
from research_engine.threads import in_thread


class Engine:
    """Loads the models when they are first needed, and holds them until it is closed."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._stack = AsyncExitStack()
        self._loading = asyncio.Lock()
        self._models: Models | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def models(self, say: Callable[[str], None]) -> Models:
        async with self._loading:
            self._models = self._models or await self._load(say)
            return self._models

    async def prepare(self, request: Request, events: Events, gathered: Gathered) -> Run:
        settings, loop = self.settings, asyncio.get_running_loop()

        def say(message: str) -> None:  # downloads speak from another thread
            loop.call_soon_threadsafe(events.emit, "start", "notice", message)

        models = await self.models(say)
        gathered.notes += models.notes
        searchers: list[Searcher] = [web_searcher(settings)] if request.web else []
        if request.data_dirs:
            searchers.append(FolderSearcher(request.data_dirs, lambda text: events.progress("ingest", text)))
        return Run(request, settings, models, searchers, events, gathered)

    async def _load(self, say: Callable[[str], None]) -> Models:
        settings, store = self.settings, ModelStore(self.settings.models_dir, say)
        endpoint = await self._stack.enter_async_context(open_endpoint(settings, say))
        writer = ChatModel(endpoint, settings)
        self._stack.push_async_callback(writer.close)
        ranker = await in_thread(load_encoder, CrossRanker, settings.ranker, store, say)
        entailer = await in_thread(load_encoder, EntailmentModel, settings.checker, store, say)
        notes = []
        if ranker is None:
            notes.append("The ranker is not installed, so evidence was chosen by keywords alone.")
        if entailer is None:
            notes.append("The entailment model is not installed, so claims had the exact checks alone.")
        speedometer = Speedometer(settings.home, endpoint)
        return Models(writer, speedometer, ranker or KeywordRanker(), Checker(entailer), tuple(notes))


class Job:
    """One run of a settled request. However it ends, it saves what it has, and `result` says how it went."""

    def __init__(self, engine: Engine, request: Request, out: Path | None = None) -> None:
        self.result: Result | None = None
        self._engine = engine
        self._request = request
        self._out = out

    async def run(self, listener: Listener) -> Result:
        started, gathered, error = time.monotonic(), Gathered(), None
        with RunFolder.create(self._engine.settings.home, self._out) as folder:
            events = Events(folder.id, [folder.log, listener])
            try:
                events.emit("start", "started", self._request.question, format=EVENTS_FORMAT)
                await pipeline.research(await self._engine.prepare(self._request, events, gathered))
            except asyncio.CancelledError:
                gathered.status = "cancelled"
                raise
            except Exception as failure:
                gathered.status = "failed"
                error = str(failure) if isinstance(failure, ResearchError) else repr(failure)
                raise
            finally:
                gathered.usage.seconds = round(time.monotonic() - started, 2)
                self.result, texts = finalize(self._request.question, gathered, folder, error)
                folder.save(self.result, texts)
                events.emit("finalize", "finished", f"Saved in {folder.path}", status=gathered.status)
        return self.result

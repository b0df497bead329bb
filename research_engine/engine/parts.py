"""Where the parts are put together: an engine holds the models, and gives a run its services."""

import asyncio
import dataclasses
import functools
import tempfile
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

from research_engine.checking.checker import Checker
from research_engine.checking.loading import load_checker, load_foreign
from research_engine.core.errors import ResearchError, UsageError
from research_engine.core.events import Events, Listener
from research_engine.core.records import ReportPlan, Request
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.engine.request import require_plannable
from research_engine.flow.draft import Draft
from research_engine.flow.plan import outline, read_message
from research_engine.flow.services import Services
from research_engine.flow.writer import Writer
from research_engine.inference.chat import ChatModel
from research_engine.inference.embedders import load_embedder
from research_engine.inference.encoders import (
    CrossRanker,
    Entailer,
    Ranker,
    SentenceSimilarity,
    Similarity,
)
from research_engine.inference.endpoint import Endpoint, open_endpoint
from research_engine.inference.speed import Profile
from research_engine.inference.store import ModelStore, load_encoder
from research_engine.library.collected import scope_today
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.memory import MEMORIES, remember
from research_engine.library.nearness import Nearness
from research_engine.library.records import Scope
from research_engine.library.searchers import LibrarySearcher
from research_engine.retrieval.collector import Collector
from research_engine.retrieval.finder import Finder
from research_engine.retrieval.language import detect
from research_engine.retrieval.ranking import KeywordRanker, LanguageRanker
from research_engine.retrieval.reader import Reader
from research_engine.retrieval.zim import ZimSearcher
from research_engine.runs.folder import RunFolder
from research_engine.runs.journal import Journal
from research_engine.sources.pages import Pages
from research_engine.sources.searcher import Archive, Searcher
from research_engine.sources.web import web_searcher
from research_engine.sources.zim import ZimArchive


@dataclasses.dataclass(frozen=True)
class Models:
    """Loaded once, and shared by any number of runs."""

    writer: ChatModel
    profile: Profile
    ranker: Ranker
    checker: Checker
    notes: tuple[str, ...]  # what is missing, for the report to say


class Engine:
    """Loads the models when they are first needed, and holds them until it is closed."""

    def __init__(
        self,
        settings: Settings,
        web: Searcher | None = None,
        client: Callable[[Endpoint, Settings], ChatModel] = ChatModel,
    ) -> None:
        self.settings, self._client = settings, client
        settings.keep_home_private()  # a program may have built them without `load`
        self.web = web or web_searcher(settings)
        self._stack = AsyncExitStack()
        self._loading = asyncio.Lock()
        self._models: Models | None = None
        self._encoders: tuple[Ranker, Checker] | None = None
        self._library: Library | None = None
        self._opening = threading.Lock()
        self._nearness: Nearness | None = None
        self._foreign_entailer: Entailer | None = None
        self._tried_foreign: set[bool] = set()
        self._similarities: dict[str, Similarity | None] = {}
        self.pages = Pages(settings)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.release_models()
        if self._library:
            self._library.close()

    async def release_models(self) -> None:
        """The next run finds or starts a server afresh."""
        self._models = self._encoders = None
        await self._stack.aclose()

    @property
    def library(self) -> Library:
        """Opening it may wait for another process, so the first use belongs in a thread."""
        with self._opening:
            self._library = self._library or Library(self.settings)
            return self._library

    async def models(self, say: Callable[[str], None]) -> Models:
        async with self._loading:
            self._models = self._models or await self._load(say)
            return self._models

    async def encoders(self, say: Callable[[str], None]) -> tuple[Ranker, Checker]:
        """They need no chat model."""
        if not self._encoders:
            store = ModelStore(self.settings.models_dir, say)
            ranker = await in_thread(load_encoder, CrossRanker, self.settings.ranker, store, say)
            self._encoders = ranker or KeywordRanker(), await in_thread(load_checker, self.settings, say)
        return self._encoders

    async def similarity(self, name: str, say: Callable[[str], None]) -> Similarity | None:
        if name not in self._similarities:
            store = ModelStore(self.settings.models_dir, say)
            self._similarities[name] = await in_thread(load_encoder, SentenceSimilarity, name, store, say)
        return self._similarities[name]

    async def prepare(
        self, request: Request, events: Events, draft: Draft, folder: RunFolder | None = None
    ) -> Services:
        settings, loop = self.settings, asyncio.get_running_loop()

        def say(message: str) -> None:  # downloads speak from another thread
            loop.call_soon_threadsafe(events.emit, "start", "notice", message)

        searchers = await in_thread(self._searchers, request, functools.partial(events.progress, "ingest"))
        models = await self.models(say)
        reading, journal = draft.reading, await in_thread(Journal, folder)
        reading.notes += models.notes
        foreign = {detect(request.question), request.language or "en"} != {"en"}
        multilingual = await self.similarity(settings.multilingual, say) if foreign else None
        archives = {searcher.name: searcher for searcher in searchers if isinstance(searcher, Archive)}
        reader = Reader(request, settings, self.pages, archives, reading, journal, events)
        if saved := journal.earlier_sources():
            note = "An earlier version began this run, so it starts again from the sources that it had saved."
            events.emit("start", "notice", note)
            reading.notes.append(note)
            await reader.take_up(saved)
        collector = Collector(reader, searchers, LanguageRanker(models.ranker, multilingual))
        nearness = functools.partial(self._nearness_of, say)
        finder = Finder(reading.index, collector.ranker, nearness, multilingual, collector.warn)
        writer = Writer(models.writer, models.profile, request, journal, events, draft.usage)
        checker = models.checker.across_languages(multilingual, lambda: self._foreign(say, download=foreign))
        draft.checker = checker.name
        return Services(request, settings, events, writer, collector, finder, checker, folder)

    def library_scope(self, request: Request) -> Scope:
        if not self.library.record_store.entries(DOCUMENTS):
            raise UsageError("The library is empty. Add documents with `research ingest PATH`.")
        return scope_today(request.collections, self.library.record_store.database)

    async def plan(self, request: Request, listener: Listener) -> ReportPlan:
        """For a settled request. Nothing is searched, read or stored."""
        require_plannable(request)
        services = await self.prepare(request, Events("", [listener]), Draft())
        services.events.emit("plan", "started", "Planning the report")
        ask = functools.partial(services.writer.ask, "plan")
        return (await outline(await read_message(request.question, request.language, ask), request, ask))[0]

    async def keep_in_memory(self, draft: Draft, events: Events) -> None:
        """The answer is there already, so a fault here is only a note."""
        try:
            await in_thread(lambda: remember(self.library.record_store, draft.findings))
            await in_thread(self.library.top_up, MEMORIES, 0)
        except ResearchError as error:
            events.emit("finalize", "warning", f"The memory is incomplete. {error}")

    def _foreign(self, say: Callable[[str], None], *, download: bool) -> Entailer | None:
        """One stray sentence in another language is not worth a download, so only the question starts one."""
        if self._foreign_entailer is None and download not in self._tried_foreign:
            self._tried_foreign.add(download)
            store = ModelStore(self.settings.models_dir, say, download=download)
            self._foreign_entailer = load_foreign(self.settings, store, say)
        return self._foreign_entailer

    def _nearness_of(self, say: Callable[[str], None]) -> Nearness | None:
        if self._nearness is None and (embedder := load_embedder(self.settings, say)):
            self._nearness = Nearness(embedder, self.settings)
        return self._nearness

    def _searchers(self, request: Request, progress: Callable[[str], None]) -> list[Searcher]:
        """The memory comes last, so that a source as it is today goes before our copy of it."""
        searchers: list[Searcher] = [self.web] if request.web else []
        searchers += (ZimSearcher(ZimArchive(path, self.settings)) for path in request.zims)
        if request.data_dirs:
            searchers.append(LibrarySearcher(self._folder_cache(), Scope(paths=request.data_dirs), progress))
        if request.library:
            searchers.append(LibrarySearcher(self.library, self.library_scope(request), progress))
        if request.memory and not request.collections:  # it holds what other collections and the web said
            searchers.append(LibrarySearcher(self.library, MEMORIES, progress))
        return searchers

    def _folder_cache(self) -> Library:
        """A folder can be read without the library, so one that cannot be opened costs only time."""
        try:
            return self.library
        except ResearchError:
            scratch = self._stack.enter_context(tempfile.TemporaryDirectory())
            return Library(dataclasses.replace(self.settings, home=Path(scratch)))

    async def _load(self, say: Callable[[str], None]) -> Models:
        settings = self.settings
        endpoint = await self._stack.enter_async_context(open_endpoint(settings, say))
        writer = self._client(endpoint, settings)
        self._stack.push_async_callback(writer.close)
        ranker, checker = await self.encoders(say)
        notes = []
        if isinstance(ranker, KeywordRanker):
            notes.append("The ranker is not installed, so evidence was chosen by keywords alone.")
        if not checker.entails:
            notes.append("The entailment model is not installed, so claims had the exact checks alone.")
        profile = Profile(settings.home, endpoint)
        return Models(writer, profile, ranker, checker, tuple(notes))

"""The web as a source: its search service and its pages."""

import asyncio
import time

from research_engine.records import Document
from research_engine.settings import Settings
from research_engine.sources.duckduckgo import DuckDuckGo
from research_engine.sources.fetcher import fetch
from research_engine.sources.readers import read_bytes
from research_engine.sources.searcher import Found, Query, Searcher
from research_engine.sources.searxng import SearXNG
from research_engine.threads import in_thread


class _Paced:
    """Leaves a pause between one search and the next."""

    def __init__(self, searcher: Searcher, pause: float) -> None:
        self.name, self.local = searcher.name, searcher.local
        self._searcher, self._pause, self._next = searcher, pause, 0.0

    async def search(self, query: Query) -> Found:
        await asyncio.sleep(self._next - time.monotonic())
        try:
            return await self._searcher.search(query)
        finally:
            self._next = time.monotonic() + self._pause


def web_searcher(settings: Settings, pause: float = 0.0) -> Searcher:
    return _Paced(DuckDuckGo(settings) if settings.search == "duckduckgo" else SearXNG(settings), pause)


async def read_page(url: str, settings: Settings, *, typed: bool = False) -> Document:
    download = await fetch(url, settings, typed=typed)
    return await in_thread(read_bytes, download.body, download.url, download.content_type)

"""The web as a source: its search service and its pages."""

from research_engine.records import Document
from research_engine.settings import Settings
from research_engine.sources.duckduckgo import DuckDuckGo
from research_engine.sources.fetcher import fetch
from research_engine.sources.readers import read_bytes
from research_engine.sources.searcher import Searcher
from research_engine.sources.searxng import SearXNG
from research_engine.threads import in_thread


def web_searcher(settings: Settings) -> Searcher:
    return DuckDuckGo(settings) if settings.search == "duckduckgo" else SearXNG(settings)


async def read_page(url: str, settings: Settings, *, typed: bool = False) -> Document:
    download = await fetch(url, settings, typed=typed)
    return await in_thread(read_bytes, download.body, download.url, download.content_type)

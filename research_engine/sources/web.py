"""The web's search service."""

from research_engine.core.settings import Settings
from research_engine.sources.duckduckgo import DuckDuckGo
from research_engine.sources.searcher import Searcher
from research_engine.sources.searxng import SearXNG


def web_searcher(settings: Settings) -> Searcher:
    return DuckDuckGo(settings) if settings.search == "duckduckgo" else SearXNG(settings)

"""Search through DuckDuckGo. Only on request, since the query goes straight to a third party."""

from research_engine.errors import OutageError, ServiceError
from research_engine.settings import Settings
from research_engine.sources.searcher import Found, Query, web_leads
from research_engine.sources.searxng import as_text
from research_engine.threads import in_thread


class DuckDuckGo:
    name = "DuckDuckGo"
    local = False

    def __init__(self, settings: Settings) -> None:
        self._timeout = max(1, round(settings.http_timeout))

    async def search(self, query: Query) -> Found:
        from ddgs import DDGS
        from ddgs.engines import ENGINES
        from ddgs.exceptions import DDGSException

        if "duckduckgo" not in ENGINES["text"]:  # ddgs would fall back to other providers
            raise ServiceError("This version of ddgs has no DuckDuckGo backend. Upgrade it, or use SearXNG.")
        try:
            rows = await in_thread(
                DDGS(timeout=self._timeout).text, as_text(query.with_site), backend="duckduckgo"
            )
        except DDGSException as error:
            if "no results" in str(error).lower():
                return Found([])
            raise OutageError(
                f"DuckDuckGo did not answer ({str(error)[:200]}). Wait a minute, or use SearXNG."
            ) from None
        return Found(web_leads([(row.get("href"), row.get("title"), row.get("body"), None) for row in rows]))

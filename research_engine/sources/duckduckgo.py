"""Search through DuckDuckGo. Only on request, since the query goes straight to a third party."""

import os
from typing import Any

from research_engine.core.errors import OutageError
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.sources.searcher import Found, Pace, Query, web_leads
from research_engine.sources.searxng import as_text


class DuckDuckGo:
    name = "DuckDuckGo"
    local = False

    def __init__(self, settings: Settings) -> None:
        self._timeout, self._pace = max(1, round(settings.http_timeout)), Pace(settings.search_pause)

    async def search(self, query: Query) -> Found:
        await self._pace.wait()
        rows = await in_thread(self._rows, as_text(query.with_site))
        ignored = "DuckDuckGo has no categories or engines, so they were ignored." * bool(
            query.categories or query.engines
        )
        return Found(
            web_leads({"url": r.href, "title": r.title, "content": r.body} for r in rows), warning=ignored
        )

    def _rows(self, text: str) -> list[Any]:
        """Through ddgs's engine itself. Its front would take a refusal for no results."""
        from ddgs.engines.duckduckgo import Duckduckgo
        from ddgs.exceptions import DDGSException

        engine = Duckduckgo(proxy=os.environ.get("DDGS_PROXY"), timeout=self._timeout)
        payload = engine.build_payload(query=text, region="us-en", safesearch="moderate", timelimit=None)
        try:
            reply = engine.http_client.request(engine.search_method, engine.search_url, data=payload)
        except DDGSException as error:
            raise OutageError(
                f"DuckDuckGo did not answer ({str(error)[:200]}). Wait a minute, or use SearXNG."
            ) from None
        if reply.status_code != 200:
            why = "has rate limited us" if reply.status_code in (202, 403, 429) else "failed"
            raise OutageError(f"DuckDuckGo {why} ({reply.status_code}). Wait some minutes, or use SearXNG.")
        return engine.post_extract_results(engine.extract_results(reply.text)) if reply.text.strip() else []

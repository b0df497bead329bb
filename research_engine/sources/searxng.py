"""Search through the user's SearXNG."""

import asyncio
import datetime
import math
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx

from research_engine.core.connections import split_credentials, tls_context, user_agent
from research_engine.core.errors import OutageError, ServiceError
from research_engine.core.settings import Settings
from research_engine.sources.searcher import Found, Pace, Query, web_leads

BROAD_QUERY = "history"  # any engine that works finds something
TRUSTED_SECONDS = 600  # after a search that found something
_CURES = {
    401: "wants a login (401). Put user:password@ in SEARXNG_URL.",
    403: "refuses JSON (403). Add `json` to `search.formats` in its settings.yml and restart it.",
    404: "has no search page (404). Check the path in SEARXNG_URL.",
    429: "limits requests (429). Set `server.limiter: false` in its settings.yml and restart it.",
}


def as_text(query: str) -> str:
    """SearXNG takes a word that opens with one of `!:<?` as a command."""
    return " ".join(re.sub(r"(?<!\S)[!:<?]+", "", query).split())


class SearXNG:
    name = "SearXNG"
    local = False

    def __init__(self, settings: Settings) -> None:
        url, self._credentials = split_credentials(settings.searxng_url)
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/search")
        self.url = parts._replace(path=path, query="", fragment="").geturl()
        self._timeout = settings.http_timeout
        self._pace = Pace(settings.search_pause)
        # When each choice of engines last found something.
        self._worked: dict[tuple[str | None, ...], float] = {}

    async def search(self, query: Query) -> Found:
        if not as_text(query.text):
            return Found([])
        params = {
            "q": as_text(query.with_site),
            "language": query.language,
            "time_range": _time_range(query.since),
        }
        where = {"categories": ",".join(query.categories), "engines": ",".join(query.engines)}
        body = await self._results(params | where)
        boxes = (
            {
                "url": box.get("id") or _first_url(box),
                "title": box.get("infobox"),
                "content": box.get("content"),
            }
            for box in _objects(body, "infoboxes")
        )
        if leads := web_leads([*boxes, *_objects(body, "results")]):
            return Found(leads, warning=_unused_engines(query, body))
        if not (isinstance(failed := body.get("unresponsive_engines"), list) and failed):
            return Found([])
        engines = "; ".join(": ".join(map(str, e)) if isinstance(e, list) else str(e) for e in failed)[:300]
        # A narrow query may find nothing while one engine is suspended. A broad one shows an outage.
        if self._has_worked(where, 60) or _objects(
            await self._results({"q": BROAD_QUERY, **where}), "results"
        ):
            return Found([], warning=f"A search found nothing while these engines failed: {engines}.")
        raise self._error(
            f"got no results, and these engines failed: {engines}. "
            "Check its network, wait if it is being rate-limited, or enable other engines."
        )

    async def check(self) -> None:
        """Raises if it does not work. The engines are seldom asked; an empty query reaches none."""
        if self._has_worked({}, TRUSTED_SECONDS):
            await self._get({"q": "", "format": "json"})
        else:
            await self.search(Query(BROAD_QUERY))

    def _has_worked(self, params: Mapping[str, str | None], seconds: float) -> bool:
        return time.monotonic() - self._worked.get(_where(params), -math.inf) < seconds

    async def _results(self, params: Mapping[str, str | None]) -> dict[str, Any]:
        await self._pace.wait()
        body = await self._get({name: value for name, value in params.items() if value} | {"format": "json"})
        if body["results"]:
            self._worked[_where(params)] = time.monotonic()
        return body

    async def _get(self, params: dict[str, str]) -> dict[str, Any]:
        headers = {"User-Agent": user_agent()} | self._credentials
        try:
            async with (
                asyncio.timeout(self._timeout),
                httpx.AsyncClient(
                    trust_env=False, timeout=None, verify=tls_context(), headers=headers
                ) as http,
            ):
                response = await http.get(f"{self.url}/search", params=params)
                onward = response.next_request
                if onward is not None and onward.url.host == response.url.host:  # as from http to https
                    response = await http.send(onward)
        except TimeoutError:
            raise self._error(f"did not answer within {self._timeout:g} s. Raise HTTP_TIMEOUT.") from None
        except httpx.HTTPError as error:
            raise self._error(
                f"does not answer ({str(error) or type(error).__name__}). Start it with "
                "scripts/start-searxng.sh, set SEARXNG_URL, or use --search duckduckgo."
            ) from None
        if response.is_redirect:
            raise self._error("redirects elsewhere. Set SEARXNG_URL to its final address.", ServiceError)
        if response.status_code == 400 and not params["q"]:
            return {}
        if (code := response.status_code) != 200:
            kind = OutageError if code == 429 or code >= 500 else ServiceError
            raise self._error(_CURES.get(code, f"failed ({code}). Read its log."), kind)
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        if not (isinstance(body, dict) and isinstance(body.get("results"), list)):
            raise self._error(
                "did not answer with search results. Check that SEARXNG_URL is a SearXNG.", ServiceError
            )
        return body

    def _error(self, problem: str, kind: type[ServiceError] = OutageError) -> ServiceError:
        return kind(f"SearXNG at {self.url} {problem}")


def _where(params: Mapping[str, str | None]) -> tuple[str | None, ...]:
    return params.get("categories") or None, params.get("engines") or None


def _unused_engines(query: Query, body: dict[str, Any]) -> str:
    """SearXNG answers a name that it does not know with its usual engines."""
    used = {
        str(name)
        for result in _objects(body, "results")
        if isinstance(names := result.get("engines"), list)
        for name in names
    }
    if query.categories or not query.engines or not used or used & set(query.engines):
        return ""
    return f"SearXNG has no engine named {' or '.join(query.engines)}, so it used its usual ones."


def _time_range(since: str | None) -> str | None:
    """The shortest of SearXNG's ranges that reaches back to the date."""
    age = (datetime.date.today() - datetime.date.fromisoformat(since)).days if since else 366
    return next(
        (name for name, days in (("day", 1), ("week", 7), ("month", 28), ("year", 365)) if age < days), None
    )


def _objects(body: dict[str, Any], key: str) -> list[dict[str, Any]]:
    values = body.get(key)
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def _first_url(infobox: dict[str, Any]) -> object:
    return next((link.get("url") for link in _objects(infobox, "urls")), None)

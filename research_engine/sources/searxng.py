"""Search through the user's SearXNG."""

import asyncio
import datetime
import itertools
import math
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx

from research_engine.core.connections import split_credentials, tls_context, user_agent
from research_engine.core.errors import OutageError, ServiceError
from research_engine.core.records import Lead
from research_engine.core.settings import Settings
from research_engine.sources.engines import ENGINES_OF, Choice, choices
from research_engine.sources.searcher import Found, Pace, Query, web_leads

BROAD_QUERY = "history"  # any engine that works finds something
TRUSTED_SECONDS = 600  # after a search that found something
_NOT_SEARXNG = "did not answer with search results. Check that SEARXNG_URL is a SearXNG."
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
        self._worked = -math.inf  # when a search last found something, unless one has failed since
        self._enabled: frozenset[str] | None = None

    async def search(self, query: Query) -> Found:
        if not as_text(query.text):
            return Found([])
        if self._enabled is None and not ENGINES_OF.keys().isdisjoint(query.categories):
            self._enabled = await self._enabled_engines()
        searches, failures = [], []
        for choice in choices(query, _time_range(query.since), self._enabled):
            try:
                searches.append(await self._search(query, choice))
            except OutageError as error:
                self._worked = -math.inf
                failures.append(error)
        in_turns = itertools.chain(*itertools.zip_longest(*(found.leads for found in searches)))
        leads = list(filter(None, in_turns))
        if failures and not leads:
            raise failures[0]
        warnings = [*(found.warning for found in searches), *map(str, failures)]
        return Found(leads, warning=" ".join(filter(None, warnings)))

    async def check(self) -> None:
        """Raises if it does not work. The engines are seldom asked; an empty query reaches none."""
        if time.monotonic() - self._worked < TRUSTED_SECONDS:
            await self._get("search", {"q": "", "format": "json"})
        else:
            await self.search(Query(BROAD_QUERY))

    async def _search(self, query: Query, choice: Choice) -> Found:
        """Finding nothing counts only if an engine that works has answered this very query."""
        params = {"q": as_text(query.with_site), "language": query.language, "time_range": choice.time_range}
        for last_try in (False, True):
            body = await self._results(params | choice.where)
            if leads := _leads(body):
                return Found(leads, warning=_unused_engines(choice, body))
            if not (failed := _failed_engines(body)):
                return Found([])
            engines = "; ".join(failed.values())[:300]
            # A narrow query may find nothing while one engine is suspended. A broad one shows which work.
            broad = {} if last_try else await self._results({"q": BROAD_QUERY, **choice.where})
            if not _objects(broad, "results"):
                break
            if not (working := _engines_in(broad)) or working - failed.keys():
                return Found([], warning=f"A search found nothing while these engines failed: {engines}.")
        raise self._error(
            f"got no results, and these engines failed: {engines}. "
            "Check its network, wait if it is being rate-limited, or enable other engines."
        )

    async def _enabled_engines(self) -> frozenset[str] | None:
        try:
            engines = _objects(await self._get("config", {}), "engines")
        except ServiceError:  # a proxy may pass only the search, whose own error says more
            return None
        return frozenset(str(engine.get("name")) for engine in engines if engine.get("enabled")) or None

    async def _results(self, params: Mapping[str, str | None]) -> dict[str, Any]:
        await self._pace.wait()
        given = {name: value for name, value in params.items() if value}
        body = await self._get("search", given | {"format": "json"})
        if not isinstance(body.get("results"), list):
            raise self._error(_NOT_SEARXNG, ServiceError)
        if body["results"]:
            self._worked = time.monotonic()
        return body

    async def _get(self, page: str, params: dict[str, str]) -> dict[str, Any]:
        headers = {"User-Agent": user_agent()} | self._credentials
        try:
            async with (
                asyncio.timeout(self._timeout),
                httpx.AsyncClient(
                    trust_env=False, timeout=None, verify=tls_context(), headers=headers
                ) as http,
            ):
                response = await http.get(f"{self.url}/{page}", params=params)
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
        if response.status_code == 400 and params.get("q") == "":
            return {}
        if (code := response.status_code) != 200:
            kind = OutageError if code == 429 or code >= 500 else ServiceError
            raise self._error(_CURES.get(code, f"failed ({code}). Read its log."), kind)
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise self._error(_NOT_SEARXNG, ServiceError)
        return body

    def _error(self, problem: str, kind: type[ServiceError] = OutageError) -> ServiceError:
        return kind(f"SearXNG at {self.url} {problem}")


def _leads(body: dict[str, Any]) -> list[Lead]:
    boxes = (
        {"url": box.get("id") or _first_url(box), "title": box.get("infobox"), "content": box.get("content")}
        for box in _objects(body, "infoboxes")
    )
    return web_leads([*boxes, *_objects(body, "results")])


def _engines_in(body: dict[str, Any]) -> set[str]:
    named = (result.get("engines") or [result.get("engine")] for result in _objects(body, "results"))
    return {str(name) for names in named if isinstance(names, list) for name in names if name}


def _failed_engines(body: dict[str, Any]) -> dict[str, str]:
    """By name, with SearXNG's reason."""
    failed = body.get("unresponsive_engines")
    entries = (e if isinstance(e, list) and e else [e] for e in (failed if isinstance(failed, list) else []))
    return {str(entry[0]): ": ".join(map(str, entry)) for entry in entries}


def _unused_engines(choice: Choice, body: dict[str, Any]) -> str:
    """SearXNG answers a name that it does not know with its usual engines."""
    used = _engines_in(body)
    if choice.categories or not choice.engines or not used or used & set(choice.engines):
        return ""
    return f"SearXNG has no engine named {' or '.join(choice.engines)}, so it used its usual ones."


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

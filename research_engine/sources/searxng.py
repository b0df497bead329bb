"""Search through the user's SearXNG."""

import asyncio
import re
from typing import Any
from urllib.parse import urlsplit

import httpx

from research_engine.connections import USER_AGENT, split_credentials, tls_context
from research_engine.errors import ServiceError
from research_engine.settings import Settings
from research_engine.sources.searcher import Found, Query, web_leads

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

    async def search(self, query: Query) -> Found:
        if not (text := as_text(query.text)):
            return Found([])
        body = await self._get({"q": text, "format": "json"})
        rows = [
            (b.get("id") or _first_url(b), b.get("infobox"), b.get("content"), None)
            for b in _objects(body, "infoboxes")
        ]
        rows += [
            (r.get("url"), r.get("title"), r.get("content"), r.get("publishedDate"))
            for r in _objects(body, "results")
        ]
        leads = web_leads(list(rows))
        if not leads and isinstance(failed := body.get("unresponsive_engines"), list) and failed:
            engines = "; ".join(": ".join(map(str, e)) if isinstance(e, list) else str(e) for e in failed)
            raise self._error(
                f"got no results, and these engines failed: {engines[:300]}. "
                "Check its network, wait if it is being rate-limited, or enable other engines."
            )
        return Found(leads)

    async def _get(self, params: dict[str, str]) -> dict[str, Any]:
        headers = {"User-Agent": USER_AGENT} | self._credentials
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
                "scripts/start-searxng.sh, "
                "set SEARXNG_URL, or use --search duckduckgo."
            ) from None
        if response.is_redirect:
            raise self._error("redirects elsewhere. Set SEARXNG_URL to its final address.")
        if response.status_code != 200:
            raise self._error(
                _CURES.get(response.status_code, f"failed ({response.status_code}). Read its log.")
            )
        try:
            body = response.json()
        except ValueError:
            body = None
        if not (isinstance(body, dict) and isinstance(body.get("results"), list)):
            raise self._error("did not answer with search results. Check that SEARXNG_URL is a SearXNG.")
        return body

    def _error(self, problem: str) -> ServiceError:
        return ServiceError(f"SearXNG at {self.url} {problem}")


def _objects(body: dict[str, Any], key: str) -> list[dict[str, Any]]:
    values = body.get(key)
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def _first_url(infobox: dict[str, Any]) -> object:
    return next((link.get("url") for link in _objects(infobox, "urls")), None)

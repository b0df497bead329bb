"""What a site's robots.txt allows us, as RFC 9309 reads it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from protego import Protego

from research_engine.core.connections import PRODUCT
from research_engine.core.errors import UnreadableError
from research_engine.core.threads import in_thread
from research_engine.sources.fetcher import Download, StatusError

KEPT_SECONDS = 3600
MOST_BYTES = 500_000
LONGEST_DELAY = 5.0  # of a Crawl-delay; we read a few pages for a person who waits
_AGENT = re.compile(r"\s*+user[-\s]*+agent[\s:]++([^#]*)", re.I)


class Robots:
    def __init__(self, download: Callable[[str], Awaitable[Download]]) -> None:
        self._download = download
        self._rules: dict[str, tuple[float, Protego]] = {}
        self._asking: dict[str, asyncio.Lock] = {}

    async def require(self, url: str) -> None:
        origin = _origin(url)
        async with self._asking.setdefault(origin, asyncio.Lock()):
            if origin not in self._rules or time.monotonic() - self._rules[origin][0] > KEPT_SECONDS:
                self._rules[origin] = time.monotonic(), await self._read(origin)
        if not await in_thread(self._rules[origin][1].can_fetch, url, PRODUCT):
            raise UnreadableError(
                "the site's robots.txt rules it out; name its address to read it all the same"
            )

    def delay(self, url: str) -> float:
        known = self._rules.get(_origin(url))
        return min(known[1].crawl_delay(PRODUCT) or 0, LONGEST_DELAY) if known else 0

    async def _read(self, origin: str) -> Protego:
        """A site without the file allows everything. One that fails to give it is not read for now."""
        try:
            body = (await self._download(f"{origin}/robots.txt")).body
        except StatusError as error:
            if error.status >= 500 or error.status == 429:
                raise
            body = b""
        return await in_thread(_parsed, body[:MOST_BYTES].decode("utf-8-sig", "replace"))


def _parsed(text: str) -> Protego:
    """Protego gives every rule to each agent of its group, so those that cannot be us lose their names."""
    lines = text.splitlines()
    for at, line in enumerate(lines):
        if agent := _AGENT.match(line):
            name = agent[1].strip().lower()
            name = name if name == "*" else name.replace("*", "")
            lines[at] = f"User-agent: {name if name == '*' or PRODUCT.startswith(name) else ''}"
    return Protego.parse("\n".join(lines))


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"

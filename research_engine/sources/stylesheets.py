"""The stylesheets that a web page links to, which say what of its text is shown."""

import contextlib
import html
import re
from collections.abc import Awaitable, Callable

from research_engine.core.addresses import linked, site_of
from research_engine.core.decoding import decode
from research_engine.core.errors import UnreadableError
from research_engine.readers.file import MAX_STYLESHEET_BYTES
from research_engine.readers.styles import imports_in, is_for_the_screen
from research_engine.sources.fetcher import Download

MOST_FETCHED = 6  # for one page
MOST_KEPT = 24
HEAD_BYTES = 1_000_000
_LINK = re.compile(r"<link\s[^<>]{0,2000}>", re.I)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")


class Stylesheets:
    """The pages of a site share theirs, so the last few are kept."""

    def __init__(self) -> None:
        self._kept: dict[str, str] = {}

    async def of(
        self, page: Download, body: bytes, fetch: Callable[[str], Awaitable[Download]]
    ) -> dict[str, str]:
        """By the addresses that the page gives. One that cannot be had hides nothing."""
        sheets: dict[str, str] = {}
        wanted = (
            _links_in(decode(body[:HEAD_BYTES], page.content_type)[1]) if "html" in page.content_type else []
        )
        for address in wanted:
            if address not in sheets and len(sheets) < MOST_FETCHED:
                sheets[address] = ""
                with contextlib.suppress(UnreadableError, ValueError):
                    url = linked(page.url, address)
                    if f".{site_of(url)}".endswith(
                        f".{site_of(page.url)}"
                    ):  # no third party hears of the visit
                        sheets[address] = await self._sheet(url, fetch)
                wanted += imports_in(sheets[address], address)
        return sheets

    async def _sheet(self, url: str, fetch: Callable[[str], Awaitable[Download]]) -> str:
        if (sheet := self._kept.get(url)) is None:
            sheet = ""
            with contextlib.suppress(UnreadableError):
                reply = await fetch(url)
                if "css" in reply.content_type and len(reply.body) <= MAX_STYLESHEET_BYTES:
                    sheet = decode(reply.body, reply.content_type)[1]
            self._kept = dict(list(self._kept.items())[-MOST_KEPT:]) | {url: sheet}
        return sheet


def _links_in(markup: str) -> list[str]:
    tags = (
        {name.lower(): html.unescape("".join(value)).strip() for name, *value in _ATTRIBUTE.findall(tag)}
        for tag in _LINK.findall(markup)
    )
    return [
        tag["href"]
        for tag in tags
        if tag.get("href")
        and tag.get("rel", "").lower() == "stylesheet"
        and is_for_the_screen(tag.get("media", ""))
    ]

"""The stylesheets that a web page links to, which say what of its text is shown."""

import html
import re
from collections.abc import Awaitable, Callable, Iterator

from research_engine.core.addresses import is_url, linked
from research_engine.core.decoding import decode
from research_engine.core.errors import UnreadableError
from research_engine.readers.file import MAX_STYLESHEET_BYTES
from research_engine.readers.shortfalls import SetupNote
from research_engine.readers.styles import imports_in, is_for_the_screen
from research_engine.sources.fetcher import Download, StatusError

MOST_FETCHED = 6  # for one page
MOST_KEPT = 24
HEAD_BYTES = 1_000_000
_LINK, _BASE = (re.compile(rf"<{name}\s[^<>]{{0,2000}}>", re.I) for name in ("link", "base"))
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")


class Stylesheets:
    """The pages of a site share theirs, so the last few are kept."""

    def __init__(self) -> None:
        self._kept: dict[str, str] = {}

    async def of(
        self, page: Download, body: bytes, fetch: Callable[[str], Awaitable[Download]]
    ) -> tuple[dict[str, str], tuple[str, ...]]:
        """By the addresses that the page gives, with a note if one that a browser may have was not read."""
        sheets: dict[str, str] = {}
        notes: tuple[str, ...] = ()
        markup = (
            decode(body[:HEAD_BYTES], page.content_type)[1] if "html" in page.content_type.lower() else ""
        )
        wanted = _links_in(markup)
        base = next((tag["href"] for tag in _tags(_BASE, markup) if tag.get("href")), "")
        wanted.sort(key=lambda address: "//" in address)  # fonts from elsewhere must not crowd out its own
        for address in wanted:
            if address not in sheets and len(sheets) < MOST_FETCHED:
                sheets[address] = ""
                try:
                    if is_url(url := linked(linked(page.url, base), address)):
                        sheets[address] = await self._sheet(url, fetch)
                except ValueError:  # no browser can follow it either
                    continue
                except UnreadableError as error:
                    notes = (
                        SetupNote(f"a stylesheet was not read, so hidden text may be included: {error}"),
                    )
                wanted += imports_in(sheets[address], address)
        if not (notes or sheets.keys() >= set(wanted)):
            notes = (f"only {MOST_FETCHED} of its stylesheets were read, so hidden text may be included",)
        return sheets, notes

    async def _sheet(self, url: str, fetch: Callable[[str], Awaitable[Download]]) -> str:
        """One that does not exist hides nothing. Any other failure may pass, and is not kept."""
        if (sheet := self._kept.get(url)) is None:
            sheet = ""
            try:
                reply = await fetch(url)
                if "css" in reply.content_type.lower() and len(reply.body) <= MAX_STYLESHEET_BYTES:
                    sheet = decode(reply.body, reply.content_type)[1]
            except StatusError as error:
                if error.status not in (404, 410):
                    raise
            self._kept = dict(list(self._kept.items())[-MOST_KEPT:]) | {url: sheet}
        return sheet


def _links_in(markup: str) -> list[str]:
    return [
        tag["href"]
        for tag in _tags(_LINK, markup)
        if tag.get("href")
        and {"stylesheet", "alternate"}.intersection(tag.get("rel", "").lower().split()) == {"stylesheet"}
        and is_for_the_screen(tag.get("media", ""))
    ]


def _tags(pattern: re.Pattern[str], markup: str) -> Iterator[dict[str, str]]:
    """The attributes of each."""
    for tag in pattern.findall(markup):
        yield {
            name.lower(): html.unescape("".join(value)).strip() for name, *value in _ATTRIBUTE.findall(tag)
        }

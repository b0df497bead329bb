"""Web pages as documents: from the cache, or fetched politely, and rendered if a script holds their text."""

import asyncio
import dataclasses
import time
from collections import defaultdict
from collections.abc import Callable
from urllib.parse import urlsplit

from research_engine.core.addresses import is_url, linked
from research_engine.core.connections import split_credentials
from research_engine.core.errors import GoneError, MovedError, ServiceError, UnreadableError
from research_engine.core.records import Document, Lead
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.readers.formats import NO_TEXT
from research_engine.readers.shortfalls import NoTextError, SetupNote
from research_engine.sources.browser import render
from research_engine.sources.fetcher import BusyError, Download, allowed_hosts, fetch
from research_engine.sources.guard import read_guarded
from research_engine.sources.links import links_in
from research_engine.sources.page_cache import PageCache
from research_engine.sources.papers import with_full_text
from research_engine.sources.robots import Robots
from research_engine.sources.stylesheets import Stylesheets
from research_engine.sources.walls import is_missing, is_placeholder, is_thin, wall_kind

AT_ONCE_PER_HOST = 2
SECONDS_BETWEEN = 0.5  # the starts of two requests to one host; a fifth of it for the user's own
ORIGINALS_BYTES = 100_000_000
MOST_REFRESHES = 3


class Pages:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cache = PageCache(settings)
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE_PER_HOST))
        self._next: dict[str, float] = defaultdict(float)
        self._browser = asyncio.Lock()  # one at a time: each takes hundreds of megabytes
        self._stylesheets = Stylesheets()
        self._robots = Robots(lambda url: self._download(url, settings))
        self._originals: dict[str, bytes] = {}  # the PDFs read last, which the cache may not keep

    async def read(self, url: str, *, typed: bool = False) -> Document:
        """A page that a person named. `typed` means by our own user, which allows its host and port."""
        return await self.read_lead(Lead(url), typed=typed, found=False)

    async def read_lead(
        self,
        lead: Lead,
        *,
        typed: bool = False,
        found: bool = True,
        fresh: bool = False,
        allows: Callable[[str], bool] = lambda _: True,
    ) -> Document:
        """What a search `found` is read only if robots.txt allows it. A landing page gives its paper."""
        allowed = allowed_hosts(lead.location, self._settings, typed=typed)

        async def full_text(url: str) -> Document:
            if not (is_url(url) and allows(url)):
                raise UnreadableError("it is ruled out by the site filters")
            return await self._page(url, allowed, typed=False, found=found, fresh=fresh)

        page: Document | UnreadableError
        try:
            page = await self._page(lead.location, allowed, typed=typed, found=found, fresh=fresh)
        except UnreadableError as error:
            page = error
        return await with_full_text(page, lead, full_text)

    async def links(self, url: str) -> list[Lead]:
        """Of a page that was read. A saved text has none, so it is fetched again."""
        download = await self._download(url, self._settings)
        return await in_thread(links_in, download.body, download.url)

    def original(self, location: str) -> bytes | None:
        return self._originals.get(location) or self._cache.original(location)

    async def _page(
        self, url: str, allowed: frozenset[str], *, typed: bool, found: bool, fresh: bool
    ) -> Document:
        cacheable = not split_credentials(url)[1]
        if cacheable and not fresh and (cached := await in_thread(self._cache.get, url, allowed)):
            return cached
        if found:
            await self._robots.require(split_credentials(url)[0])
        download, document = await self._followed(url, allowed, typed=typed)
        if found:  # it may have led to another site
            await self._robots.require(download.url)
        if document and document.pages:
            self._originals[document.location] = download.body
            while sum(map(len, self._originals.values())) > ORIGINALS_BYTES:
                del self._originals[next(iter(self._originals))]
        may_lack_text = document is None or (
            is_thin(document.text) and not (document.pages or document.full_text)
        )
        if may_lack_text and b"<script" in download.body.lower():
            download = dataclasses.replace(download, allowances=allowed)  # its scripts may reach any of them
            document = await self._rendered(download, document)
        if document is None:
            raise NoTextError(NO_TEXT)
        if cacheable and not any(isinstance(note, SetupNote) for note in document.notes):
            await in_thread(self._cache.put, url, download, document)
        return document

    async def _followed(
        self, url: str, allowed: frozenset[str], *, typed: bool
    ) -> tuple[Download, Document | None]:
        """A page that only refreshes to another is a redirect, and allows no further host."""
        settings = dataclasses.replace(self._settings, fetch_allow_hosts=allowed)
        download = await self._download(url, settings, typed=typed)
        for _ in range(MOST_REFRESHES):
            try:
                return download, await self._document(download, download.body)
            except MovedError as moved:
                earlier = download.allowances
                download = await self._download(linked(download.url, moved.args[0]), settings)
                download = dataclasses.replace(download, allowances=download.allowances | earlier)
        raise UnreadableError(f"more than {MOST_REFRESHES} pages lead on to each other")

    async def _download(self, url: str, settings: Settings, *, typed: bool = False) -> Download:
        """A `Retry-After` of up to half `HTTP_TIMEOUT` is waited for, once. A longer one is remembered."""
        host = urlsplit(split_credentials(url)[0]).netloc.lower()
        async with self._turns[host]:
            for last_try in (False, True):
                if (pause := await in_thread(self._cache.pause_left, host)) > settings.http_timeout / 2:
                    raise BusyError("too many requests", pause)
                start = max(self._next[host], time.monotonic() + pause)
                self._next[host] = start + max(
                    self._robots.delay(url),
                    SECONDS_BETWEEN / (5 if host in settings.fetch_allow_hosts else 1),
                )
                await asyncio.sleep(start - time.monotonic())
                try:
                    return await fetch(url, settings, typed=typed)
                except BusyError as busy:
                    await in_thread(self._cache.pause, host, busy.seconds)
                    if last_try or busy.seconds > settings.http_timeout / 2:
                        raise
        raise AssertionError("the last try returns or raises")

    async def _document(self, download: Download, body: bytes) -> Document | None:
        allowed = self._settings.fetch_allow_hosts | download.allowances
        settings = dataclasses.replace(self._settings, fetch_allow_hosts=allowed)
        sheets, notes = await self._stylesheets.of(download, body, lambda url: self._download(url, settings))
        try:
            document = await in_thread(
                lambda: read_guarded(body, download.url, settings, download.content_type, stylesheets=sheets)
            )
        except NoTextError:
            return None
        if not document.pages and is_missing(document):
            raise GoneError("the site says that there is no such page")
        if not document.pages and (wall := wall_kind(document)):
            raise UnreadableError(f"{wall} stands before the page; save it from a browser and use --file")
        return dataclasses.replace(document, notes=(*document.notes, *notes))

    async def _rendered(self, download: Download, thin: Document | None) -> Document | None:
        settings = dataclasses.replace(self._settings, fetch_allow_hosts=download.allowances)
        try:
            async with self._browser:
                html = await render(download, lambda url: self._download(url, settings), settings)
        except ServiceError as error:
            if thin is None or is_placeholder(thin.text):
                raise UnreadableError(f"a script writes its text, and {error}") from None
            return dataclasses.replace(
                thin, notes=(*thin.notes, SetupNote(f"its scripts were not run: {error}"))
            )
        document = await self._document(download, html)
        return None if document and is_thin(document.text) and is_placeholder(document.text) else document

"""Headless Chromium, for pages that a script fills and for printing.

The browser itself reaches no network. Each of its requests is answered by our own fetcher, so the address
rules, the size limit and the user agent are those of any page.
"""

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING

from research_engine.core.connections import user_agent
from research_engine.core.errors import ServiceError, UnreadableError
from research_engine.core.settings import Settings
from research_engine.readers.looks import STYLED_AWAY
from research_engine.sources.fetcher import MAX_PAGE_BYTES, Download

if TYPE_CHECKING:
    from playwright.async_api import Page, Route

MOST_REQUESTS = 60
SETTLE_SECONDS = 4  # for a page whose text a timer writes
_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
_FETCHED = {"document", "script", "stylesheet", "xhr", "fetch"}
# Rules that a script made are in no markup, so what they do is written onto the elements.
_WRITE_LOOKS = """mark => {
    const hides = look => look.display === "none" || look.visibility === "hidden";
    const hidden = [...document.querySelectorAll("body *")].filter(node => hides(getComputedStyle(node)));
    for (const node of hidden)
        node.setAttribute(mark, getComputedStyle(node).display === "none" ? "display" : "visibility");
}"""
CURE = 'install Chromium and the browser extra (pip install ".[browser]"), or set RESEARCH_BROWSER'


def find_chromium(settings: Settings) -> str | None:
    names = [os.path.expanduser(settings.browser)] if settings.browser else _PROGRAMS
    return next(filter(None, map(shutil.which, names)), None)


@contextlib.asynccontextmanager
async def blank_page(settings: Settings) -> AsyncIterator["Page"]:
    program = find_chromium(settings)
    try:
        from playwright.async_api import Error, async_playwright
    except ImportError:
        raise ServiceError(f"no browser is available; {CURE}") from None
    if settings.browser and not program:
        raise ServiceError(f"no browser is available at RESEARCH_BROWSER={settings.browser}")
    async with async_playwright() as playwright:
        try:
            as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # where Chromium's sandbox cannot start
            browser = await playwright.chromium.launch(
                executable_path=program, args=_FLAGS, chromium_sandbox=not as_root, handle_sigint=False
            )
        except Error:
            raise ServiceError(f"no browser could be started; {CURE}") from None
        try:
            yield await browser.new_page(
                user_agent=user_agent(settings.contact), service_workers="block", accept_downloads=False
            )
        except Error as error:
            raise ServiceError(f"the browser failed ({error.message.splitlines()[0]})") from None
        finally:
            await browser.close()


async def render(page: Download, fetch: Callable[[str], Awaitable[Download]], settings: Settings) -> bytes:
    """The page's HTML once its scripts have run."""
    requests = 0

    async def answer(route: "Route") -> None:
        nonlocal requests
        request, requests = route.request, requests + 1
        try:
            if requests > MOST_REQUESTS or request.method != "GET" or request.resource_type not in _FETCHED:
                raise UnreadableError("not needed for the text")
            reply = page if requests == 1 else await fetch(request.url)
        except UnreadableError:
            return await route.abort()
        return await route.fulfill(body=reply.body, content_type=reply.content_type or "text/html")

    try:
        async with asyncio.timeout(settings.http_timeout + 10), blank_page(settings) as tab:
            from playwright.async_api import TimeoutError as Unsettled

            await tab.add_init_script(
                "delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection"
            )
            await tab.context.route("**/*", answer)
            with contextlib.suppress(Unsettled):
                await tab.goto(page.url, wait_until="networkidle", timeout=settings.http_timeout * 500)
                filled = "() => document.body && document.body.innerText.length > 60"
                await tab.wait_for_function(filled, timeout=SETTLE_SECONDS * 1000)
            await tab.evaluate(_WRITE_LOOKS, STYLED_AWAY)
            html = await tab.evaluate(f"document.documentElement.outerHTML.slice(0, {MAX_PAGE_BYTES})")
            await tab.context.unroute_all(behavior="ignoreErrors")
            return str(html).encode("utf-8-sig", errors="replace")
    except TimeoutError:
        raise ServiceError("its scripts did not finish in the browser (HTTP_TIMEOUT)") from None

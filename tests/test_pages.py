import asyncio
import contextlib
import dataclasses
import itertools
import sqlite3
import string
import threading
import time

import pytest
from conftest import need
from samples import ANSWER, BRIDGE, pdf, scanned, zipped

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, Lead
from research_engine.core.settings import Settings
from research_engine.sources.browser import find_chromium
from research_engine.sources.pages import AT_ONCE_PER_HOST, Pages
from research_engine.sources.walls import wall_kind

BOT_CHECK = """Pardon our interruption.
As you were browsing, something about your browser made us think you were a bot. There are a few reasons.
You may be moving through this site with super-human speed, or a plugin in your browser blocks JavaScript.
Please complete the CAPTCHA below to regain access. Ray ID: 8a1b2c3d"""
CONSENT = """Before you continue
We and our 842 partners use cookies and process personal data to show you personalised adverts.
If you choose Accept all, we will also use cookies to develop new services. You can reject all instead.
You can change your choices at any time in our privacy settings."""
ARTICLE = """How bot checks work
Many sites now greet visitors with "Checking your browser" or "Verify you are human" before a page loads.
A CAPTCHA asks the visitor to do what a bot finds hard, and unusual traffic from one network triggers it.
Researchers found that automated solvers now beat humans at these tests. You have surely met one."""
SHELL = '<html><body><div id="app">Loading…</div><script src="/app.js"></script></body></html>'


def pages(**overrides):
    return Pages(Settings.load(**overrides))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (BOT_CHECK, "a bot check"),
        (CONSENT, "a consent wall"),
        (ARTICLE, None),
        (f"{BRIDGE * 3}\nWe use cookies. Accept?", None),
    ],
)
def test_a_wall_is_told_from_an_article(text, kind):
    assert wall_kind(Document("http://a.example/", "", text)) == kind


def test_a_wall_is_listed_as_unread_and_never_cited(ask, model, web):
    web.add("/wall", "Velmora Bridge designer", BOT_CHECK)
    result = ask().result
    assert [source["location"] for source in result["sources"]] == [f"{web.url}/bridge"]
    assert "bot check" in result["unread"][0]["reason"]


def test_a_word_list_does_not_crowd_out_real_sources(ask, model, web):
    filler = map("".join, itertools.product(string.ascii_lowercase, repeat=3))
    web.add("/words", "Words", " ".join(f"designed velmora bridge {word}" for word in filler))
    web.hits = lambda _: ["/words", "/bridge"]
    assert ask().published == [ANSWER]
    assert "velmora bridge a" not in model.prompts[0]


async def test_a_page_is_cached_until_it_expires_unless_it_forbids_that(serve):
    site = serve(lambda x: x.reply(BRIDGE, Cache_Control="no-store" if x.route == "/live" else "public"))
    for route, hours, requests in [
        ("/", 1, 1),
        ("/", 1, 1),
        ("/", 1e-9, 2),
        ("/live", 1, 3),
        ("/live", 1, 4),
    ]:
        assert "Halvorsen" in (await pages(page_cache_hours=hours).read(site.url + route, typed=True)).text
        assert len(site.requests) == requests
    assert site.requests[0].headers["User-Agent"].startswith("research-engine/")


async def test_the_cache_drops_its_oldest_pages_at_its_size(serve):
    site, reader = serve(lambda x: x.reply(BRIDGE * 30)), pages(page_cache_mb=0.01)
    for route in "abccba":
        await reader.read(f"{site.url}/{route}", typed=True)
    assert [request.route for request in site.requests] == ["/a", "/b", "/c", "/a"]


async def test_the_cache_gives_no_private_page_to_a_request_that_may_not_fetch_it(serve):
    site = serve(lambda x: x.reply(BRIDGE))
    await pages().read(site.url, typed=True)
    with pytest.raises(UnreadableError, match="not a public address"):
        await pages().read(site.url)


def change_cache(tmp_path, script):
    with contextlib.closing(sqlite3.connect(tmp_path / "home/cache/pages-v2.sqlite3")) as db:
        db.executescript(script)


@pytest.mark.parametrize("kept", [0, 4096], ids=["all", "all but its schema"])
async def test_a_damaged_cache_costs_only_fetches_and_then_works_again(serve, tmp_path, kept):
    site, path = serve(lambda x: x.reply(BRIDGE)), tmp_path / "home/cache/pages-v2.sqlite3"
    await pages().read(site.url, typed=True)
    path.write_bytes(path.read_bytes()[:kept].ljust(path.stat().st_size, b"?"))
    for _ in range(2):
        assert "Halvorsen" in (await pages().read(site.url, typed=True)).text
    assert len(site.requests) == 2


@pytest.mark.parametrize(
    "damage", ["document = '{'", "document = 7", "allowances = NULL", "stored = 1e18", "max_age = NULL"]
)
async def test_a_damaged_entry_is_only_a_miss(serve, tmp_path, damage):
    site = serve(lambda x: x.reply(BRIDGE))
    location = (await pages().read(site.url, typed=True)).location
    change_cache(
        tmp_path, f"UPDATE pages SET {damage}, pdf = 7; INSERT INTO pauses VALUES ('{site.host}', 1e18)"
    )
    assert pages().original(location) is None
    for _ in range(2):
        assert "Halvorsen" in (await pages().read(site.url, typed=True)).text
    assert len(site.requests) == 2


async def test_an_entry_is_replaced_whole_or_not_at_all(serve, tmp_path):
    replies = [("First.", "public"), ("Second.", "public"), ("Third.", "no-store"), ("Fourth.", "public")]
    site = serve(lambda x: x.reply((reply := replies.pop(0))[0], Cache_Control=reply[1]))

    async def read(*, fresh):
        return (await pages().read_lead(Lead(site.url), typed=True, found=False, fresh=fresh)).text.strip()

    await read(fresh=False)
    change_cache(tmp_path, "CREATE TRIGGER t AFTER INSERT ON pages BEGIN SELECT raise(FAIL, 'full'); END")
    assert [await read(fresh=True), await read(fresh=False)] == ["Second.", "First."]
    change_cache(tmp_path, "DROP TRIGGER t")
    assert [await read(fresh=True), await read(fresh=False)] == ["Third.", "Fourth."]


@pytest.mark.parametrize(
    ("name", "member", "requests"),
    [
        ("a.pdf", pdf(BRIDGE, password="x"), 2),
        ("a.pdf", scanned(BRIDGE), 2),
        ("a.zip", zipped({"b.txt": BRIDGE, "c.png": b"\x89PNG"}), 2),
        ("OCR password.pdf", b"damaged", 1),
    ],
    ids=["locked", "scanned", "nested", "damaged"],
)
async def test_a_page_is_not_cached_if_another_set_up_would_read_more(serve, name, member, requests):
    site = serve(lambda x: x.reply(zipped({"a.txt": BRIDGE, name: member}), kind="application/zip"))
    for _ in range(2):
        assert name in (await pages(ocr_languages="none").read(site.url, typed=True)).notes[0]
    assert len(site.requests) == requests


@pytest.mark.parametrize("link", ["http://[", "../" * 100_000], ids=["malformed", "endless"])
async def test_a_link_that_is_no_address_costs_only_what_it_leads_to(serve, link):
    heads = {
        "/paper": f'name=citation_pdf_url content="{link}"',
        "/moved": f'http-equiv=refresh content="0;{link}"',
    }
    site = serve(lambda x: x.reply(f"<meta {heads[x.route]}><p>{BRIDGE}"))
    assert "no valid address" in (await pages().read(f"{site.url}/paper", typed=True)).notes[0]
    with pytest.raises(UnreadableError, match="no valid address"):
        await pages().read(f"{site.url}/moved", typed=True)


async def test_a_robots_txt_that_gives_many_agents_many_rules_binds_us_by_ours(serve):
    agents = "".join(f"User-agent: a{n}\n" for n in range(12_000)) + "user agent RESEARCH-engine # us\n"
    rules = "".join(f"Disallow: /{n}\n" for n in range(12_000)) + "User-agent: other\nDisallow: /open"
    site = serve(lambda x: x.reply(agents + rules if x.route == "/robots.txt" else BRIDGE))
    reader = Pages(dataclasses.replace(Settings.load(), fetch_allow_hosts=frozenset([site.host])))
    assert "Halvorsen" in (await reader.read_lead(Lead(f"{site.url}/open"))).text
    with pytest.raises(UnreadableError, match="robots"):
        await reader.read_lead(Lead(f"{site.url}/7"))


async def test_a_host_gets_few_requests_at_once(serve):
    busy, crowded = threading.Semaphore(AT_ONCE_PER_HOST), []

    def slowly(exchange):
        crowded.append(not busy.acquire(blocking=False))
        time.sleep(0.35)
        busy.release()
        exchange.reply(BRIDGE)

    site, reader = serve(slowly), pages()
    await asyncio.gather(*(reader.read(f"{site.url}/{n}", typed=True) for n in range(5)))
    assert crowded == [False] * 5


async def test_a_short_retry_after_is_waited_for_and_a_long_one_remembered(serve):
    times, waits = [], ["1", None, "Fri, 01 Jan 2100 00:00:00 GMT"]

    def respond(exchange):
        times.append(time.time())
        wait = waits.pop(0)
        exchange.reply("", 429, Retry_After=wait) if wait else exchange.reply(BRIDGE)

    site = serve(respond)
    await pages().read(site.url, typed=True)
    assert times[1] - times[0] >= 1
    for route in ("/a", "/b"):
        with pytest.raises(UnreadableError, match="asks to wait"):
            await pages().read(site.url + route, typed=True)
    assert len(times) == 3


async def test_without_a_browser_a_shell_is_unread_for_that_reason(serve):
    with pytest.raises(UnreadableError, match="a script writes its text, and no browser"):
        await pages(browser="/no/such/browser").read(serve(lambda x: x.reply(SHELL)).url, typed=True)


@pytest.mark.real
async def test_a_shell_is_rendered_under_the_same_address_rules(serve):
    need(find_chromium(Settings()), "Chromium")
    private = serve(lambda x: x.reply("secret", Access_Control_Allow_Origin="*"))
    script = f"""
        for (const url of ['{private.url}/direct', '/redirect']) fetch(url).catch(() => 0);
        new WebSocket('ws://{private.host}/'); navigator.sendBeacon('{private.url}/beacon');
        document.body.insertAdjacentHTML('beforeend', '<iframe src="{private.url}/frame"></iframe>');
        fetch('/text').then(reply => reply.text()).then(text => app.innerHTML = `<p>${{text}}</p>`)"""
    routes = {"/": (SHELL, 200, "text/html"), "/app.js": (script, 200, "text/javascript"), "/text": (BRIDGE,)}
    site = serve(
        lambda x: x.reply(*routes[x.route]) if x.route in routes else x.reply("", 302, Location=private.url)
    )
    settings = dataclasses.replace(Settings.load(), fetch_allow_hosts=frozenset([site.host]))
    assert (await Pages(settings).read(site.url)).text == f"{BRIDGE}\n"
    assert "/redirect" in [request.route for request in site.requests]
    assert private.requests == []

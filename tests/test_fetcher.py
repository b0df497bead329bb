import gzip
import time
import tracemalloc

import pytest

from research_engine.core.addresses import is_public_address, is_public_name, page_key
from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.sources import fetcher
from research_engine.sources.fetcher import MAX_PAGE_BYTES, fetch


def allowing(*servers, **settings):
    return Settings(fetch_allow_hosts=frozenset(server.host for server in servers), **settings)


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 ::
    fe80::1%eth0 fd00::1 ::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: ::10.0.0.1""".split(),
)
def test_private_addresses_are_not_public(address):
    assert not is_public_address(address)


def test_names_are_judged_without_resolving_them():
    assert not any(
        map(is_public_name, ["localhost", "a.localhost.", "nas.local", "intranet", "2130706433", "0x7f.1"])
    )
    assert all(map(is_public_name, ["example.org", "93.184.216.34", "2606:4700::1111"]))


def test_spellings_of_one_page_share_a_key():
    assert page_key("https://www.a.org/x/?b=2&utm_source=n&a=1#top") == page_key(
        "http://A.org/x?a=1&b=2&gclid=9"
    )
    assert page_key("http://a.org/x?id=1") != page_key("http://a.org/x?id=2")


async def test_a_private_address_is_fetched_only_if_allowed_or_typed(serve):
    site = serve(lambda exchange: exchange.reply("hello"))
    with pytest.raises(UnreadableError, match="FETCH_ALLOW_HOSTS"):
        await fetch(site.url, Settings())
    assert not site.requests
    assert (
        (await fetch(site.url, Settings(), typed=True)).body
        == (await fetch(site.url, allowing(site))).body
        == b"hello"
    )


@pytest.mark.parametrize("scope", ["", "; Domain=localhost"])
async def test_a_cookie_goes_back_to_its_host_and_to_no_other(serve, scope):
    def respond(x):
        cookies = {"/": "own=1", "/on": f"more=1{scope}"}
        onward = {"/": "/on", "/on": f"http://{elsewhere}/"}
        if x.route in onward:
            return x.reply("", 302, Location=onward[x.route], Set_Cookie=cookies[x.route])
        return x.reply("back")

    site = serve(respond)
    other = serve(lambda x: x.reply("", 302, Location=f"{site.url}/back", Set_Cookie="foreign=1"))
    elsewhere = f"localhost:{other.server_port}"  # a cookie knows its host by name, whatever the port
    assert (
        await fetch(site.url, Settings(fetch_allow_hosts=frozenset([site.host, elsewhere])))
    ).body == b"back"
    assert [request.headers["Cookie"] for request in other.requests] == [None]
    assert site.requests[-1].headers["Cookie"] == ("own=1" if scope else "own=1; more=1")


@pytest.mark.parametrize("typed", [True, False])
async def test_every_hop_of_a_redirect_is_checked(serve, typed):
    private = serve(lambda exchange: exchange.reply("secret"))
    site = serve(lambda exchange: exchange.reply("", 302, Location=private.url))
    with pytest.raises(UnreadableError, match="not a public address"):
        await fetch(site.url, allowing(site), typed=typed)
    assert not private.requests


async def test_a_redirect_to_a_file_or_in_a_circle_is_refused(serve, notes):
    site = serve(lambda e: e.reply("", 302, Location=notes.as_uri() if e.route == "/file" else "/"))
    for path, reason in (("/file", "only http"), ("/", "redirects")):
        with pytest.raises(UnreadableError, match=reason):
            await fetch(site.url + path, allowing(site))


async def test_the_connection_goes_to_the_address_that_was_checked(serve, monkeypatch):
    site = serve(lambda exchange: exchange.reply("hello"))
    host = f"site.invalid:{site.server_port}"

    async def resolve(_):
        return ["127.0.0.1"]

    monkeypatch.setattr(fetcher, "resolve", resolve)
    with pytest.raises(UnreadableError, match="not a public address"):
        await fetch(f"http://{host}/", Settings())
    await fetch(f"http://{host}/", Settings(fetch_allow_hosts=frozenset([host])))
    assert [request.headers["Host"] for request in site.requests] == [host]


def trickle(piece, pause):
    def respond(exchange):
        exchange.begin()
        for _ in range(500):
            exchange.wfile.write(piece)
            time.sleep(pause)

    return respond


async def test_an_endless_body_is_cut_off(serve):
    site = serve(trickle(b"x" * 10**6, 0))
    with pytest.raises(UnreadableError, match="20 MB"):
        await fetch(site.url, allowing(site))


async def test_a_slow_drip_meets_a_total_deadline(serve):
    site = serve(trickle(b"x", 0.05))
    with pytest.raises(UnreadableError, match="HTTP_TIMEOUT"):
        await fetch(site.url, allowing(site, http_timeout=0.4))


async def test_a_packed_page_that_breaks_off_is_not_taken_for_the_whole(serve):
    cut = gzip.compress(" ".join(map(str, range(5000))).encode())[:-500]
    site = serve(lambda exchange: exchange.reply(cut, Content_Encoding="gzip"))
    with pytest.raises(UnreadableError, match="cut short"):
        await fetch(site.url, allowing(site))


async def test_gzip_is_unpacked_only_up_to_the_limit(serve):
    bodies = {"/bomb": gzip.compress(bytes(10 * MAX_PAGE_BYTES)), "/page": gzip.compress(b"hello")}
    site = serve(lambda exchange: exchange.reply(bodies[exchange.route], Content_Encoding="gzip"))
    assert (await fetch(f"{site.url}/page", allowing(site))).body == b"hello"
    tracemalloc.start()
    with pytest.raises(UnreadableError, match="20 MB"):
        await fetch(f"{site.url}/bomb", allowing(site))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * MAX_PAGE_BYTES

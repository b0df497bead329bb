"""Sites and search services that behave as the real ones' own docs say."""

import json
from pathlib import Path

import pytest
import yaml
from conftest import ROOT
from samples import ANSWER, BRIDGE

from research_engine.auditing.citations import cited_sentences
from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.sources import fetcher
from research_engine.sources.searcher import Query
from research_engine.sources.searxng import SearXNG


def test_a_site_that_wants_a_contact_gets_one_and_a_refusal_says_how(research, serve, monkeypatch):
    site = serve(lambda x: x.reply(BRIDGE, 200 if "@" in x.headers["User-Agent"] else 403))
    assert "RESEARCH_CONTACT" in research("read", site.url).error
    monkeypatch.setenv("RESEARCH_CONTACT", "me@a.example")
    assert "Halvorsen" in research("read", site.url).out
    assert site.requests[-1].headers["User-Agent"].startswith("research-engine/")


def test_robots_txt_binds_what_search_found_and_not_what_was_typed(ask, model, web):
    web.pages["/robots.txt"] = (
        "",
        "User-agent: *\nAllow: /\n\nUser-agent: research-engine\nDisallow: /*idge$\n",
    )
    web.hits = lambda _: ["/bridge"]
    result = ask().result
    assert "robots.txt" in result["unread"][0]["reason"] and "robots.txt" in result["report"]
    assert [r.route for r in web.requests if r.route != "/search"] == ["/robots.txt"]
    assert ask("--url", f"{web.url}/bridge").published == [ANSWER]


@pytest.mark.parametrize(
    ("status", "reason"), [(402, "paywall"), (403, "turns programs away"), (429, "rate limited")]
)
def test_a_site_that_refuses_costs_only_itself_and_is_named(ask, model, web, status, reason):
    working = web.respond
    web.respond = lambda x: x.reply("", status) if x.route == "/shut" else working(x)
    web.hits = lambda _: ["/shut", "/bridge"]
    outcome = ask()
    assert outcome.published == [ANSWER] and reason in outcome.result["report"]


def test_a_not_found_names_the_sites_that_could_not_be_read(ask, model, web):
    web.hits = lambda _: ["/gone"]
    assert "1 of the sources could not be read" in ask().result["answer"]


def test_a_cookie_lasts_for_one_fetch(research, serve):
    def respond(x):
        if "pass=1" in x.headers.get("Cookie", ""):
            return x.reply(BRIDGE, Cache_Control="no-store")
        return x.reply("", 302, Location="/", Set_Cookie="pass=1; Path=/")

    site = serve(respond)
    assert all("Halvorsen" in research("read", site.url).out for _ in range(2))
    assert [bool(r.headers.get("Cookie")) for r in site.requests] == [False, True] * 2


async def test_a_proxy_s_stand_in_addresses_are_read_and_a_private_one_is_not(serve, monkeypatch):
    async def resolve(host):
        return ["10.0.0.7" if host == "inside.example" else "198.18.0.9"]

    proxy = serve(lambda x: x.reply(BRIDGE))
    monkeypatch.setattr(fetcher, "resolve", resolve)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert (await fetcher.fetch("http://a.example/x", Settings())).body == BRIDGE.encode()
    for url in ("http://198.18.0.9/", "http://inside.example/"):
        with pytest.raises(UnreadableError, match="not a public address"):
            await fetcher.fetch(url, Settings())
    assert [request.path for request in proxy.requests] == ["http://a.example/x"]


@pytest.mark.parametrize(("status", "told"), [(200, "a.example"), (202, "rate limited")])
def test_duckduckgo_is_asked_only_on_request_and_202_is_a_rate_limit(
    research, serve, monkeypatch, status, told
):
    hit = '<div class="body"><h2>A</h2><a href="http://a.example/">About it</a></div>'
    site = serve(lambda x: x.reply(hit, status))
    monkeypatch.setattr("ddgs.engines.duckduckgo.Duckduckgo.search_url", site.url)
    assert (research("search", "bridge").status, site.requests) == (4, [])
    outcome = research("search", "--search", "duckduckgo", "bridge")
    assert told in outcome.out + outcome.err and outcome.status == (0 if status == 200 else 4)


def test_one_suspended_engine_and_a_narrow_query_is_no_outage(ask, model, web):
    def respond(x):
        results = [{"url": "http://a.example/"}] * (x.query["q"] == "history")
        x.reply({"results": results, "unresponsive_engines": [["brave", "Suspended: too many requests"]]})

    web.respond = respond
    result = ask().result
    assert result["status"] == "not_found" and "brave: Suspended" in result["report"]


async def test_queries_are_paced(web, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(round(seconds / 30))

    searcher = SearXNG(Settings.load(search_pause=30))
    monkeypatch.setattr("research_engine.sources.searcher.asyncio", type("Clock", (), {"sleep": sleep}))
    for _ in range(3):
        await searcher.search(Query("bridge"))
    assert waits == [0, 1, 2]


def test_the_health_check_asks_the_engines_once_and_still_sees_an_outage(site, web):
    assert all(site.get("/api/health").json()["services"]["search"]["ok"] for _ in range(3))
    assert list(filter(None, web.queries)) == ["history"]
    web.respond = lambda x: x.reply("", 503)
    assert not site.get("/api/health").json()["services"]["search"]["ok"]


def test_our_searxng_has_scholarly_and_independent_engines():
    engines = yaml.safe_load((ROOT / "searxng/settings.yml").read_bytes())["engines"]
    on = {engine["name"] for engine in engines if not engine["disabled"]}
    assert on >= {"arxiv", "pubmed", "crossref", "openalex", "semantic scholar", "mojeek"}


def test_categories_come_from_a_flag_or_from_the_question(report, research, author, model, web):
    model.asides["plan"] = "Field: science"
    report()
    asked = [r.query for r in web.requests if r.route == "/search"]
    assert asked and all(q["categories"] == "general" and "arxiv" in q["engines"] for q in asked)
    web.requests.clear()
    stored = json.loads(Path(report("--category", "News, IT").result["folder"], "request.json").read_bytes())
    asked = [r.query for r in web.requests if r.route == "/search"]
    assert asked and all(q["categories"] == "news" and "stackoverflow" in q["engines"] for q in asked)
    assert (stored["format"], stored["request"]["categories"]) == (3, ["news", "it"])
    web.respond = lambda x: x.reply({"results": [{"url": "http://a.example/", "engines": ["brave"]}]})
    assert "no engine named arxv" in research("search", "x", "--engine", "arxv").err


@pytest.mark.parametrize(("link", "file"), [("a.pdf", "a.pdf"), ("<my notes.pdf>", "my notes.pdf")])
def test_a_numbered_reference_that_is_a_link_is_followed(link, file):
    (sentence,) = cited_sentences(f"It opened in 1932 [1].\n\n[1] [The bridge]({link})\n")
    assert sentence.targets == (file,)

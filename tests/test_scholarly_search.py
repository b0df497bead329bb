"""Search through a server that picks and skips engines as SearXNG's source does."""

import datetime
import json

import pytest
from samples import ANSWER, BRIDGE, ENGINEER, pdf

from research_engine.core.records import Document, Request
from research_engine.core.settings import Settings
from research_engine.retrieval.index import Index
from research_engine.sources.filters import exclusion
from research_engine.sources.searcher import Query, web_leads
from research_engine.sources.searxng import SearXNG

ENGINES = {  # the category, and whether it is on
    "brave": ("general", True),
    "arxiv": ("science", True),
    "crossref": ("science", True),
    "google scholar": ("science", False),
    "pdbe": ("science", True),
    "stackoverflow": ("it", True),
    "docker hub": ("it", True),
}
LAST_WEEK = (datetime.date.today() - datetime.timedelta(6)).isoformat()


def searxng(engines, config=True):
    def respond(exchange):
        if exchange.route == "/config":
            listed = [{"name": name, "enabled": on} for name, (_, on) in engines.items()]
            return exchange.reply({"engines": listed}, 200 if config else 404)
        named = [name for name in exchange.query.get("engines", "").split(",") if name in engines]
        categories = exchange.query.get("categories", "" if named else "general").split(",")
        used = {*named, *(name for name, (category, on) in engines.items() if on and category in categories)}
        if "time_range" in exchange.query:
            used &= {"brave"}
        title = exchange.query.get("time_range", "")
        results = [{"url": f"http://{n.replace(' ', '')}/", "title": title, "engines": [n]} for n in used]
        return exchange.reply({"results": results})

    return respond


async def engines_asked(server, **query):
    found = await SearXNG(Settings.load(searxng_url=server.url)).search(Query("arches", **query))
    return {f"{lead.location[7:-1]} {lead.title}".strip() for lead in found.leads}


@pytest.mark.parametrize(
    ("query", "asked"),
    [
        ({"categories": ("general", "science")}, {"brave", "arxiv", "crossref"}),
        ({"categories": ("it",)}, {"stackoverflow"}),
        ({"categories": ("it",), "engines": ("docker hub",)}, {"stackoverflow", "dockerhub"}),
        ({"since": LAST_WEEK}, {"brave week"}),
        ({"since": LAST_WEEK, "categories": ("general", "science")}, {"brave week", "arxiv", "crossref"}),
        ({"since": LAST_WEEK, "categories": ("science",)}, {"arxiv", "crossref"}),
        ({"since": LAST_WEEK, "engines": ("arxiv",)}, {"arxiv"}),
    ],
)
async def test_a_field_s_engines_are_named_and_no_time_range_skips_them(serve, query, asked):
    assert await engines_asked(serve(searxng(ENGINES)), **query) == asked


async def test_a_server_with_engines_of_its_own_or_a_hidden_list_is_still_searched(serve):
    own = serve(searxng({"brave": ("general", True), "journals": ("science", True)}))
    assert await engines_asked(own, categories=("science",)) == {"journals"}
    assert await engines_asked(serve(searxng(ENGINES, config=False)), categories=("it",)) == {"stackoverflow"}


@pytest.mark.parametrize(
    ("result", "kept"),
    [
        ({"publishedDate": "2030-01-01T00:00:00", "doi": "10.1234/a"}, True),
        ({"publishedDate": "2030-01-01T00:00:00", "template": "paper.html"}, True),
        ({"publishedDate": "2030-06-01T00:00:00", "authors": ["Ann Ek"]}, True),
        ({"publishedDate": "2030-05-01T00:00:00", "authors": ["Ann Ek"]}, False),
        ({"publishedDate": "2030-01-11T00:00:00", "authors": ["Ann Ek"]}, False),
        ({"publishedDate": "2029-01-01T00:00:00", "doi": "10.1234/a"}, False),
        ({"publishedDate": "2030-01-01T00:00:00"}, False),
    ],
)
def test_a_paper_is_dropped_only_if_what_is_known_of_its_date_is_too_early(result, kept):
    (lead,) = web_leads([result | {"url": "http://a.example/"}])
    assert (exclusion(Request("?", since="2030-06-15"), lead.location, lead.date) is None) == kept


@pytest.fixture
def hit(web):
    paper = {"url": f"{web.url}/abs", "title": "Arches", "pdf_url": f"{web.url}/open", "authors": ["Ann Ek"]}
    working = web.respond
    web.respond = lambda x: x.reply({"results": [paper]}) if x.route == "/search" else working(x)
    web.add("/abs", "Arches", "We study a bridge.")
    web.add("/open", "Arches", f"{BRIDGE}\n{ENGINEER}\nIts arches were measured again in the next spring.")
    return paper


def test_a_paper_of_a_bare_year_is_read_under_since_and_given_no_day(ask, model, hit):
    hit["publishedDate"] = "2024-01-01T00:00:00"
    (source,) = ask("--since", "2024-06").result["sources"]
    assert (source["date"], source["year"]) == ("2024", 2024)


@pytest.mark.parametrize("publisher", ["abstract", "refuses", "paywall"])
def test_an_open_copy_that_is_a_page_is_read_and_no_paywall_is_blamed(ask, model, web, hit, publisher):
    if publisher == "refuses":
        del web.pages["/abs"]
    elif publisher == "paywall":
        web.pages["/abs"] = ("", '<html><meta name="citation_pdf_url" content="/buy"><p>We study a bridge.')
        web.add("/buy", "Shop", "Buy this article for 39 euros.")
    result = ask().result
    assert (result["answer"], result["sources"][0]["location"]) == (ANSWER, hit["pdf_url"])
    assert "paywall" not in result["report"]


def test_an_open_link_to_a_repository_gives_the_pdf_there(ask, model, web, hit):
    web.pages["/open"] = ("", '<html><meta name="citation_pdf_url" content="/a.pdf"><p>A record.')
    web.pages["/a.pdf"] = ("", pdf(BRIDGE.replace(". ", ".\n")))
    assert ask().result["sources"][0]["location"] == f"{web.url}/a.pdf"


@pytest.mark.parametrize("brackets", [("<", ">"), ("&lt;", "&gt;"), ("%3C", "%3E")])
def test_two_papers_of_one_issue_with_sici_dois_stay_two(brackets):
    def doi(page, left="<", right=">"):
        return f"10.1002/(SICI)1097-4571(199806)49:8{left}{page}::AID-ASI4{right}3.0.CO;2-0"

    index = Index()
    for lead in web_leads({"url": f"http://a.example/{n}", "doi": doi(n, *brackets)} for n in (693, 706)):
        index.add(Document(lead.location, "", f"On {lead.location}.", authors=("Ek",), doi=lead.doi))
    assert [document.doi for document in index.documents] == [doi(693), doi(706)]


def timing_out(web, times):
    """Its only engine times out on the question, and answers the broad query."""
    working, left = web.respond, list(range(times))

    def respond(x):
        if x.route == "/search" and x.query.get("q") == "history":
            return x.reply({"results": [{"url": "http://a.example/", "engines": ["miniweb"]}]})
        if x.route == "/search" and left and [left.pop()]:
            return x.reply({"results": [], "unresponsive_engines": [["miniweb", "timeout"]]})
        return working(x)

    web.respond = respond


def test_an_engine_that_times_out_just_after_it_worked_fails_the_run_which_resumes(site, web):
    assert site.get("/api/health").json()["services"]["search"]["ok"]
    working = web.respond
    web.respond = lambda x: x.reply({"results": [], "unresponsive_engines": [["miniweb", "timeout"]]})
    run = site.ended(site.begin())
    assert run["status"] == "failed" and "miniweb: timeout" in json.dumps(run)
    assert not site.get("/api/health").json()["services"]["search"]["ok"]
    web.respond = working
    site.post(f"/api/runs/{run['id']}/resume")
    assert site.ended(run["id"])["status"] == "answered"


@pytest.mark.parametrize(("times", "status"), [(1, "answered"), (9, "failed")])
def test_a_query_that_no_engine_answered_is_never_called_not_found(ask, model, web, times, status):
    timing_out(web, times)
    assert ask().result["status"] == status

import json

import pytest
from hypothesis import given, strategies
from samples import ANSWER

from research_engine.sources.searxng import as_text


@pytest.fixture
def searxng(serve, monkeypatch):
    def start(respond, path=""):
        server = serve(respond)
        monkeypatch.setenv("SEARXNG_URL", server.url + path)
        return server

    return start


@pytest.mark.parametrize(
    ("code", "body", "status", "cure"),
    [
        (403, "<html>Forbidden</html>", 4, "search.formats"),
        (429, "Too Many Requests", 4, "server.limiter"),
        (
            200,
            {"results": [], "unresponsive_engines": [["brave", "Zeitüberschreitung"]]},
            4,
            "Zeitüberschreitung",
        ),
        (200, "<html>Some other site</html>", 4, "SEARXNG_URL"),
        (200, {"results": [], "unresponsive_engines": []}, 3, "Try other words"),
    ],
)
def test_each_search_failure_has_its_own_cure_and_only_no_hits_is_not_found(
    ask, model, searxng, code, body, status, cure
):
    searxng(lambda exchange: exchange.reply(body, code))
    outcome = ask()
    assert (outcome.status, outcome.result["status"]) == (status, "not_found" if status == 3 else "failed")
    assert cure in outcome.result["report"]


def test_a_failed_search_is_not_remembered(ask, model, web):
    working, web.respond = web.respond, lambda exchange: exchange.reply("", 429)
    assert ask().status == 4
    web.respond = working
    assert ask().published == [ANSWER]


def test_with_files_to_go_on_a_failed_search_is_only_noted(ask, model, notes):
    outcome = ask("--file", notes, "--web")
    assert outcome.published == [ANSWER]
    assert "does not answer" in outcome.result["report"]


@pytest.mark.parametrize("path", ["/searxng", "/searxng/", "/searxng/search", "/searxng/search/"])
def test_a_path_prefix_is_kept(research, searxng, path):
    server = searxng(lambda exchange: exchange.reply({"results": []}), path)
    research("search", "bridge")
    assert server.requests[0].route == "/searxng/search"


def test_commands_in_a_query_are_searched_as_text(research, web):
    research("search", "css !!g :not <100 a<b")
    assert web.queries == ["css g not 100 a<b"]


@given(strategies.text(alphabet="!:<? \t\n\u2003ab"))
def test_no_word_of_a_query_opens_with_a_command(query):
    assert not any(word[0] in "!:<?" for word in as_text(query).split())


def test_a_redirect_to_another_host_is_not_followed(research, searxng, serve):
    other = serve(lambda exchange: exchange.reply({"results": []}))
    searxng(lambda exchange: exchange.reply("", 302, Location=f"http://localhost:{other.server_port}/"))
    assert research("search", "bridge").status == 4
    assert not other.requests


def test_infoboxes_count_and_malformed_results_are_skipped(research, searxng):
    results = [
        None,
        {"url": None},
        {"url": "javascript:x"},
        {"url": "http://[x"},
        {"url": "http://b.example/", "title": 7},
    ]
    infoboxes = [{"infobox": "Tromvik\x1b[2J", "id": "http://a.example/", "content": "A town."}]
    searxng(lambda exchange: exchange.reply({"results": results, "infoboxes": infoboxes}))
    found = json.loads(research("search", "--json", "tromvik").out)
    assert [(hit["url"], hit["title"]) for hit in found] == [
        ("http://a.example/", "Tromvik[2J"),
        ("http://b.example/", ""),
    ]


def test_nothing_is_called_not_found_while_the_search_is_down(ask, model, notes):
    model.script = ["Not found."]
    assert ask("--file", notes, "--web", question="What do sea otters eat?").status == 4

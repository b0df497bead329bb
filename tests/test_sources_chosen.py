"""Which sources a run takes: copies, filters and other languages."""

import re
from types import SimpleNamespace

import pytest
from author import PAGES, TOLL_PAGE
from samples import BRIDGE, QUESTION

from research_engine.checking.disagreement import disagreements
from research_engine.core.records import Document, Passage
from research_engine.inference.encoders import Entailment
from research_engine.rendering.phrases import phrases


def test_sources_that_disagree_are_quoted_side_by_side(ask, model, web):
    web.add(
        "/other",
        "Bridges",
        "The Velmora Bridge opened on 12 May 1934. The Aske Bridge opened on 12 May 1901.",
    )
    model.script = ["The Velmora Bridge opened on 12 May 1932."]
    result = ask(question="When was the Velmora Bridge opened?").result
    assert [[side["quote"][-5:] for side in pair["citations"]] for pair in result["disagreements"]] == [
        ["1932.", "1934."]
    ]
    assert re.search(r"\| “.*1932\.” \[1\].*\| “.*1934\.” \[2\]", result["report"])


def test_like_sentences_about_each_page_s_own_subject_do_not_disagree():
    sides = [
        Passage(Document(name, name, f"Tolls are paid at the gate of {name}."), 0, 30 + len(name))
        for name in ("Aske", "Brill")
    ]
    assert disagreements(sides[:1], sides[1:], SimpleNamespace(entail=lambda *_: Entailment(0, 1))) == []


def dated(web, path, text, date):
    web.add(path, "Velmora Bridge", text)
    meta = f'<meta property="article:published_time" content="{date}"></head>'
    web.pages[path] = ("Velmora Bridge", web.pages[path][1].replace("</head>", meta))


def test_copies_of_one_text_are_one_source_and_the_newer_is_kept(ask, model, web):
    text = f"{BRIDGE} {PAGES['repairs']} {TOLL_PAGE}"
    dated(web, "/bridge", text, "2019-01-01")
    dated(web, "/mirror", f"{text} Share this page with your friends.", "2024-03-01")
    result = ask().result
    assert [(source["location"], source["date"]) for source in result["sources"]] == [
        (f"{web.url}/mirror", "2024-03-01")
    ]
    assert "127.0.0.1, 2024-03-01" in result["report"]


def test_site_and_date_filters_are_enforced_whatever_the_engine_returns(ask, model, web):
    web.pages.clear()
    for path, date in {
        "/new/a": "2024-03-01",
        "/new/old": "2019-01-01",
        "/new/ads/a": "2024-03-01",
        "/newer": "2024-03-01",
    }.items():
        dated(web, path, f"{BRIDGE} See {path}.", date)
    result = ask(
        "--site", f"{web.host}/new", "--exclude-site", f"{web.host}/new/ads", "--since", "2020"
    ).result
    assert [source["location"] for source in result["sources"]] == [f"{web.url}/new/a"]
    assert {request.route for request in web.requests} == {"/search", "/robots.txt", "/new/a", "/new/old"}
    assert "site:127.0.0.1" in web.queries[0]


def test_a_german_question_over_english_sources(ask, author, web):
    web.add("/bridge", "Velmora Bridge", BRIDGE)
    true, false = (
        "Ingrid Halvorsen hat die Brücke von Velmora entworfen.",
        "Olga Berg hat die Brücke von Velmora gebaut.",
    )
    author.asides["plan"], author.script = f"Search: {QUESTION}", [f"{true} {false}"]
    result = ask(question="Wer hat die Brücke von Velmora entworfen?").result
    assert [(claim["text"], claim["verdict"]) for claim in result["claims"]] == [
        (true, "unchecked"),
        (false, "unsupported"),
    ]
    assert "## Belege" in result["report"] and "> Ingrid Halvorsen designed" in result["report"]
    searches = [(r.query["q"], r.query.get("language")) for r in web.requests if r.route == "/search"]
    assert searches[:2] == [("Wer hat die Brücke von Velmora entworfen?", "de"), (QUESTION, None)]


def test_language_overrides_the_question(ask, author, model, notes):
    assert "## Vérification" in ask("--file", notes, "--language", "French").result["report"]
    assert "French" in author.shown[0] and "French" in author.told("plan")[0]


@pytest.mark.parametrize("language", ["de", "fr", "es", "zh"])
def test_each_translation_has_every_phrase_and_placeholder(language):
    def shape(table):
        return {key: sorted(re.findall(r"{\w+}", text)) for key, text in table.items()}

    assert shape(phrases(language)) == shape(phrases("en"))


def test_a_report_says_when_the_filters_left_nothing(ask, model, web):
    result = ask("--site", "a.example").result
    assert "a.example" in result["ruled_out"]
    assert "Try other words" not in result["report"]

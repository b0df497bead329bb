"""Which site an address belongs to, and where a page's stylesheets are."""

import pytest

from research_engine.sources.fetcher import Download
from research_engine.sources.filters import is_within
from research_engine.sources.stylesheets import Stylesheets


@pytest.mark.parametrize(
    ("url", "site", "within"),
    [
        ("https://www.xn--mnchen-3ya.example/a", "münchen.example", True),
        ("https://münchen.example/a", "xn--mnchen-3ya.example", True),
        ("https://munchen.example/a", "münchen.example", False),
        ("https://a.example/wiki/K%C3%B6ln/Dom", "a.example/wiki/Köln", True),
        ("https://a.example/wiki/Köln", "a.example/wiki/K%C3%B6ln", True),
        ("https://a.example/wiki/Kölner", "a.example/wiki/Köln", False),
        ("https://a.example/", "a.example:443", True),
        ("http://a.example/", "a.example:443", False),
        ("http://a.example:8080/", "www.a.example.", True),
    ],
)
def test_a_site_is_the_same_in_each_of_its_spellings(url, site, within):
    assert is_within(url, site) == within


async def test_stylesheets_are_fetched_from_where_a_browser_would():
    async def fetch(url):
        return Download(url, url.encode(), "Text/CSS")

    markup = b"""<base href="/static/"><link rel="preload stylesheet" href="a.css">
        <link rel="alternate stylesheet" href="dark.css">"""
    page = Download("http://a.example/deep/page", markup, "Text/HTML")
    assert await Stylesheets().of(page, markup, fetch) == ({"a.css": "http://a.example/static/a.css"}, ())

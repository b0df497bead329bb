"""The links of a web page, for the agent to follow."""

import contextlib
from typing import Any
from urllib.parse import urldefrag

import lxml.html
from lxml.etree import ParserError

from research_engine.core.addresses import is_url, linked
from research_engine.core.decoding import decode
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Lead
from research_engine.readers.text import one_line

MOST_LINKS = 2000


def links_in(body: bytes, url: str) -> list[Lead]:
    """Those that have words and lead to another page, each with its words as its title."""
    page: Any
    try:
        page = lxml.html.fromstring(decode(body)[1].encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    except ParserError:
        return []
    leads, base = dict[Lead, None](), "".join(page.xpath("//base/@href")[:1])
    for link in page.xpath(".//a[@href]")[:MOST_LINKS]:
        with contextlib.suppress(UnreadableError):
            address = linked(linked(url, base), link.get("href").strip())
            words = one_line(link.text_content())[:100]
            if words and is_url(address) and (target := urldefrag(address).url) != url:
                leads[Lead(target, words)] = None
    return list(leads)

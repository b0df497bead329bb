"""HTML pages: find the main content, then write it out with its structure."""

import re
import warnings
from typing import Any

import lxml.etree
import lxml.html

from research_engine.errors import UnreadableError
from research_engine.sources.readers.extract import Extract, doi_in, year_in
from research_engine.sources.readers.markup import to_text
from research_engine.sources.readers.text import clean

_NOISE_CLASSES = """headerlink navheader navfooter toc toctree-wrapper id_link indexterm mw-editsection
    reference-text references navbox sr-only visually-hidden""".split()
_NOISE = (
    "//script | //style | //template | //svg | //nav | //button | //select | //*[@role='navigation']"
    " | //*[@hidden and @hidden!='until-found'] | //sup[contains(@class, 'reference')]"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_MAIN = ("//*[@role='main']", "//main", "//article", "//*[@id='content' or @id='docContent']")
_DOCBOOK = re.compile("docbook|texinfo|makeinfo|doxygen|asciidoc|javadoc|rustdoc|pandoc", re.I)
_DATES = (
    "//meta[@property='article:published_time' or @name='date' or @name='dc.date' or @name='DC.date'"
    " or @name='citation_publication_date' or @itemprop='datePublished']/@content"
    " | //time[@pubdate or @itemprop='datePublished']/@datetime | (//article//time)[1]/@datetime"
)


def read_html(markup: str) -> Extract:
    try:
        page = _parsed(markup)
        title, date = _title(page), _date(page, markup)
        _drop_noise(page)
        text = to_text(_manual_content(page) if _is_manual(page) else _article_content(page))
    except (lxml.etree.LxmlError, RecursionError) as error:
        raise UnreadableError(f"HTML that cannot be parsed ({type(error).__name__})") from None
    return Extract(
        clean(text),
        title,
        date=date,
        authors=_stated(page, "citation_author") or _stated(page, "dc.creator") or _stated(page, "author"),
        year=year_in(" ".join(_stated(page, "citation_publication_date") + _stated(page, "citation_date"))),
        doi=doi_in(" ".join(_stated(page, "citation_doi") + _stated(page, "dc.identifier"))),
    )


def whole_page(markup: str) -> str:
    """For HTML that is all content, such as a book's chapter."""
    page = _parsed(f"{markup}<p>")
    for node in page.xpath("//script | //style | //svg | //nav"):
        node.drop_tree()
    return clean(to_text(page.find("body")))


def _parsed(markup: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return lxml.html.document_fromstring(clean(markup).encode(), parser)


def _stated(page: Any, name: str) -> tuple[str, ...]:
    tags = page.iterfind("head/meta")
    return tuple(
        tag.get("content") for tag in tags if tag.get("name", "").lower() == name and tag.get("content")
    )


def _title(page: Any) -> str:
    """The first heading, where the title merely adds the site's name to it."""
    title = " ".join(page.xpath("string(//head/title)").split())
    heading = " ".join(page.xpath("string(//h1)").split()).rstrip("¶# ")
    return heading if heading and (not title or title.startswith(heading)) else title


def _date(page: Any, markup: str) -> str | None:
    """Only a date that the page states as its own. A guess would be shown as a fact."""
    stated = [*page.xpath(_DATES), *re.findall(r'"datePublished"\s*:\s*"([^"]{10})', markup)]
    dates = (re.match(r"\d{4}[-/]\d\d[-/]\d\d", value.strip()) for value in stated)
    return next((date[0].replace("/", "-") for date in dates if date), None)


def _drop_noise(page: Any) -> None:
    styled = [
        node
        for node in page.xpath("//body//*[@class or @style]")
        if _HIDDEN.search(node.get("style", ""))
        or not set(node.get("class", "").split()).isdisjoint(_NOISE_CLASSES)
    ]
    for node in [*page.xpath(_NOISE), *styled]:
        if node.getparent() is not None and node.tag != "body" and node.find(".//h1") is None:
            node.drop_tree()


def _main(page: Any) -> Any:
    return next((found[0] for path in _MAIN if len(found := page.xpath(path)) == 1), None)


def _is_manual(page: Any) -> bool:
    """Article extractors drop signatures, short definitions and small tables, which are a manual's point."""
    generator = page.xpath("string(//meta[@name='generator']/@content)")
    if _DOCBOOK.search(generator):
        return True
    main = _main(page)
    if main is None:
        return bool(page.xpath("//body/pre | //body/dl | //body/table//th"))
    return bool(
        re.search("sphinx|docutils|mkdocs", generator, re.I) or main.xpath(".//pre | .//dl/dt | .//th")
    )


def _manual_content(page: Any) -> Any:
    main = _main(page)
    content = page.body if main is None else main
    for node in content.xpath(".//footer | .//form[not(.//p)]"):
        node.drop_tree()
    return content


def _article_content(page: Any) -> Any:
    warnings.filterwarnings("ignore", "SOCKS support")  # for its own downloader, which we do not use
    import trafilatura

    article: Any = trafilatura.bare_extraction(
        lxml.html.tostring(page, encoding="unicode"), include_comments=False
    )
    return page.body if article is None or page.body is None else article.body

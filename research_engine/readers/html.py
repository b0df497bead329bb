"""HTML pages: their content, then their comments, and what they say of themselves."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from research_engine.core.errors import MovedError
from research_engine.core.records import Venue
from research_engine.readers.comments import Comment, take_comments
from research_engine.readers.content import content_of
from research_engine.readers.dom import parsed
from research_engine.readers.elements import drop_all
from research_engine.readers.extract import Extract, doi_in, placed, venue_of, year_in
from research_engine.readers.file import File
from research_engine.readers.furniture import drop_furniture, drop_hidden
from research_engine.readers.inline import write_formulas, write_looks
from research_engine.readers.links import write_links
from research_engine.readers.markup import blocks_of, to_text
from research_engine.readers.widgets import label_panels, write_boxes, write_tables

ANSWERS, COMMENTS = "Answers", "Comments"
NOTICE_CHARS = 600  # a page that says more is not only a signpost
TEASER_CHARS = 2000
_REFRESH = re.compile(r"\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)
_STATING = """/descendant::*[
    self::meta[@content][not(ancestor::noscript)] or self::time[@itemprop][@datetime]]"""
_TIMES = "(/descendant::time[@pubdate][@datetime][1] | /descendant::time[ancestor::article][1])/@datetime"
_PUBLISHED = (
    "citation_publication_date",
    "citation_date",
    "citation_online_date",
    "article:published_time",
    "datepublished",
    "dc.date",
    "date",
)
_MODIFIED = ("article:modified_time", "datemodified")


def read(file: File) -> Extract:
    page = parsed(file.text, linked=file.stylesheet)
    stated, title, scripted = _stated(page, file.text), _title(page), page.find(".//script[@src]") is not None
    write_formulas(page)
    if file.links:
        write_links(page)
    write_tables(page)
    label_panels(page)
    drop_furniture(page, file.notes)
    write_boxes(page)
    write_looks(page, file.notes)
    if file.links:  # a list of sources would be taken for a menu
        return Extract(_all_text(page), title)
    comments = take_comments(page)
    text = to_text(content_of(page, scripted=scripted))
    if comments and not re.search(r"[.!?。|]", text):  # a thread leaves nothing but the site's own words
        text = f"# {title}\n" * bool(title)
    if len(text) < NOTICE_CHARS and (moved := _REFRESH.match(" ".join(stated.get("refresh", [])))):
        raise MovedError(moved[1].strip())
    if re.search(r'"isAccessibleForFree"\s*:\s*"?false', file.text, re.I) and len(text) < TEASER_CHARS:
        file.notes.add("it is behind a paywall, so only its opening was read")
    replies = [*_section(ANSWERS, [c for c in comments if c.kind != "comment"])]
    replies += _section(COMMENTS, [c for c in comments if c.kind == "comment"])
    whole = placed([("", text), *replies]) if replies else Extract(text)

    def first(*names: str) -> list[str]:
        return next((stated[name] for name in names if name in stated), [])

    dates = [_day(stated[name][0]) for name in (*_MODIFIED, *_PUBLISHED) if name in stated]
    return dataclasses.replace(
        whole,
        title=next(iter(first("citation_title")), title),
        venue=_venue(stated),
        full_text=next(iter(first("citation_pdf_url")), None),
        date=next(filter(None, dates), None),
        authors=tuple(first("citation_author", "dc.creator", "author")),
        year=year_in(" ".join(first(*_PUBLISHED))),
        doi=doi_in(" ".join(first("citation_doi") + first("dc.identifier"))),
    )


def _section(heading: str, replies: Sequence[Comment]) -> Iterator[tuple[str, str]]:
    """Each place's name and text."""
    yield from [(reply.kind, f"# {heading}") for reply in replies[:1]]
    for reply in replies:
        name = f"{reply.kind} by {reply.author}" if reply.author else reply.kind
        yield name, f"## {name[0].upper()}{name[1:]}\n\n{reply.text}"


def whole_page(markup: str, notes: set[str], linked: Callable[[str], str] = lambda _: "") -> str:
    """For HTML that is all content, such as a book's chapter."""
    page = parsed(markup, linked)
    write_formulas(page)
    write_tables(page)
    label_panels(page)
    drop_all(list(page.iter("nav")))
    drop_hidden(page, notes)
    write_boxes(page)
    write_looks(page, notes)
    return _all_text(page)


def _all_text(page: Any) -> str:
    return to_text(block for body in page.findall("body") for block in blocks_of(body))


def _stated(page: Any, markup: str) -> dict[str, list[str]]:
    """Only what the page states as its own. A guess would be shown as a fact."""
    stated: dict[str, list[str]] = {}
    for tag in page.xpath(_STATING):
        name = tag.get("name") or tag.get("property") or tag.get("itemprop") or tag.get("http-equiv") or ""
        if value := (tag.get("content") or tag.get("datetime") or "").strip():
            stated.setdefault(name.lower(), []).append(value)
    for name, value in re.findall(r'"(date(?:Published|Modified))"\s*:\s*"([^"]{10})', markup):
        stated.setdefault(name.lower(), [value])
    if times := page.xpath(_TIMES):
        stated.setdefault("date", [times[0]])
    return stated


def _venue(stated: dict[str, list[str]]) -> Venue | None:
    journal, conference, arxiv, volume, issue, first, last = (
        stated.get(f"citation_{name}", [""])[0]
        for name in (
            "journal_title",
            "conference_title",
            "arxiv_id",
            "volume",
            "issue",
            "firstpage",
            "lastpage",
        )
    )
    name, pages = conference or journal or "arXiv" * bool(arxiv), "-".join(filter(None, (first, last)))
    return venue_of(name, volume, issue, pages, conference=bool(conference))


def _day(value: str) -> str | None:
    found = re.match(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)", value)
    return f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}" if found else None


def _title(page: Any) -> str:
    """The first heading, where the title merely adds the site's name to it."""
    title = " ".join(page.xpath("string(//title)").split())
    heading = " ".join(page.xpath("string(//h1)").split()).rstrip("¶# ")
    return heading if heading and (not title or title.startswith(heading)) else title

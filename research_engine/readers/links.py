"""Links as Markdown, for a report whose citations are to be followed. A source is read without them."""

import re
from typing import Any
from urllib.parse import quote

NOTE_CHARS = 1000  # a longer target of a link within the page is a section, and no note
_WITHIN_THE_SITE = re.compile(r"/(?![^?#]*\.\w{2,4}(?:[?#]|$)).*")


def write_links(page: Any) -> None:
    """A link to a note within the page leads where the note does. One within its site cites nothing."""
    notes = {node.get("id"): node for node in page.xpath(".//*[@id]")}
    leads = {name: _address_in(notes.get(name)) for name in {href[1:] for href in page.xpath(".//a/@href")}}
    for listing in {notes[name].getparent() for name, address in leads.items() if address}:
        if listing.tag in ("ol", "ul"):  # it may have no heading to tell it from the prose
            listing.addprevious(heading := listing.makeelement("h2"))
            heading.text = "Footnotes"
    for link in page.xpath(".//a[@href][not(.//p or .//div or .//li)]"):
        href, words, around = link.get("href").strip(), link.text_content(), link.getparent()
        address = leads.get(href[1:]) if href.startswith("#") else href
        if not re.search(r"\w", words) and href.startswith("#"):  # the way back from a note
            link.clear(keep_tail=True)
        elif address and not _WITHIN_THE_SITE.fullmatch(address):
            link.clear(keep_tail=True)
            link.text = as_markdown(words, address)
            if around.tag == "sup" or "super" in around.get("style", ""):
                around.tag = "span"
                around.attrib.clear()


def _address_in(note: Any) -> str | None:
    if note is None or len(note.text_content()) > NOTE_CHARS:
        return None
    hrefs = note.xpath(".//a/@href[not(starts-with(., '#'))]")
    return next((href for href in hrefs if not _WITHIN_THE_SITE.fullmatch(href)), None)


def as_markdown(words: str, address: str) -> str:
    inner = " ".join(re.sub(r"([\[\]\\])", r"\\\1", words).split())
    escaped = re.sub(r"[\s<>|\\]", lambda sign: quote(sign[0]), address)
    return f"{' ' * words[:1].isspace()}[{inner}](<{escaped}>){' ' * words[-1:].isspace()}"

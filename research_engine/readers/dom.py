"""Parse HTML as a browser does, with Lexbor, into an lxml tree."""

import re
from collections.abc import Callable
from typing import Any

import lxml.etree
import lxml.html
from selectolax.lexbor import LexborHTMLParser

from research_engine.readers import styles
from research_engine.readers.nesting import check_nesting

DEEPEST = 100  # below this, as in a browser, wrappers are left out and their content is kept
NAME_CHARS = 2000  # of a class or the like, which is read again for each element within
_WRAPPERS = {"div", "span", "font", "section", "center", "b", "i", "u", "blockquote", "ul", "ol", "li"}
_UNSEEN = ["style", "svg", "template", "iframe", "noembed", "noframes", "select", "link"]
_READINGS = ["rt", "rp", "rtc"]  # of ruby, which would break up the word
_TOO_DEEP = lxml.etree.XPath(f"boolean({'/*' * (DEEPEST + 10)})")
_NO_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONG = lxml.etree.XPath(f"/descendant::*/@*[string-length() > {NAME_CHARS}]")


def parsed(markup: str, linked: Callable[[str], str] = lambda _: "") -> Any:
    """With the looks that its own stylesheets and the `linked` ones give."""
    check_nesting(markup)
    page = LexborHTMLParser(markup)
    styles.apply(styles.sheets_of(page, linked), page)
    for menu in page.css("select"):
        shown = menu.css("option[selected]")
        if not shown and "multiple" not in menu.attrs:
            shown = menu.css("option:not([disabled])")[:1]
        menu.insert_before("".join(f" {choice.text()} " for choice in shown))
    for sign in page.css("td svg[aria-label]"):
        sign.insert_before(sign.attrs.get("aria-label") or "")
    page.strip_tags(_UNSEEN + _READINGS)
    if _TOO_DEEP(tree := _as_lxml(page)):
        _flatten(page)
        tree = _as_lxml(page)
    values: Any = _LONG(tree)
    for value in values:
        if value.attrname in ("class", "id", "role", "itemprop"):
            value.getparent().set(value.attrname, value[:NAME_CHARS])
    return tree


def _as_lxml(page: LexborHTMLParser) -> Any:
    """Written out, every element is closed where a browser closes it, so lxml has nothing to guess."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    written = _NO_XML.sub("", page.html or "")
    return lxml.html.document_fromstring(written.encode(), parser)


def _flatten(page: LexborHTMLParser) -> None:
    waiting: list[tuple[Any, int]] = [(page.root, 0)]
    while waiting:
        node, depth = waiting.pop()
        left_out = depth > DEEPEST * (1 if node.tag in _WRAPPERS else 2)
        waiting += ((child, depth + (not left_out)) for child in node.iter() if child.is_element_node)
        if left_out:
            if node.tag in ("div", "li", "p", "blockquote"):
                node.insert_before(page.create_node("hr"))
            node.unwrap(delete_empty=True)

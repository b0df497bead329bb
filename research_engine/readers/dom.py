"""Parse HTML as a browser does, with Lexbor, into an lxml tree."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import lxml.etree
import lxml.html
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from research_engine.readers.nesting import check_nesting

DEEPEST = 100  # below this, as in a browser, wrappers are left out and their content is kept
MOST_RULES = 200
NAME_CHARS = 2000  # of a class or the like, which is read again for each element within
_WRAPPERS = {"div", "span", "font", "section", "center", "b", "i", "u", "blockquote", "ul", "ol", "li"}
_UNSEEN = ["style", "svg", "template", "iframe", "noembed", "noframes", "select", "link"]
_TOO_DEEP = lxml.etree.XPath(f"boolean({'/*' * (DEEPEST + 10)})")
_NO_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RULE = re.compile(r"(?<![^{}])([^{}]*+)\{([^{}]*+)\}")
_LOOK = re.compile(
    r"text-decoration[\w-]{0,20}+\s*+:[^;]{0,60}line-through|vertical-align\s*:\s*su(?:per|b)", re.I
)
_LONG = lxml.etree.XPath(f"/descendant::*/@*[string-length() > {NAME_CHARS}]")

Rule = tuple[str, str]  # a selector, and the look that it is given


def parsed(markup: str, rules: Sequence[Rule] = ()) -> Any:
    """What a stylesheet strikes out or raises gets that as its own `style`."""
    check_nesting(markup)
    page = LexborHTMLParser(markup)
    _apply([*rules, *rules_in("".join(sheet.text() for sheet in page.css("style")))], page)
    for sign in page.css("td svg[aria-label]"):
        sign.insert_before(sign.attrs.get("aria-label") or "")
    page.strip_tags(_UNSEEN)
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


def rules_in(styles: str) -> list[Rule]:
    """Those of a stylesheet that strike out or raise."""
    if not _LOOK.search(styles):
        return []
    rules = _RULE.findall(re.sub(r"/\*.*?(?:\*/|$)", "", styles, flags=re.S))
    looks = ((selector, look[0]) for selector, body in rules if (look := _LOOK.search(body)))
    return [(selector.rpartition(";")[2].strip(), look) for selector, look in looks][:MOST_RULES]


def _apply(rules: list[Rule], page: LexborHTMLParser) -> None:
    for selector, declared in dict.fromkeys(rules[:MOST_RULES]):
        with contextlib.suppress(SelectolaxError, ValueError):
            for node in page.css(selector):
                if declared not in (style := node.attrs.get("style") or ""):
                    node.attrs["style"] = f"{style};{declared}"

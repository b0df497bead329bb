"""Put into an HTML tree's text what only its markup says: formulas, looks, and a list's numbers."""

import functools
import re
from typing import Any

from research_engine.readers.elements import drop_all
from research_engine.readers.formulas import linear
from research_engine.readers.looks import LOOK_TAGS, Look, numeral, shown

_STYLES: dict[str, Look] = {
    r"line-through|\bstrike(?:through)?\b": "struck",
    r"vertical-align\s*:\s*super": "raised",
    r"vertical-align\s*:\s*sub": "lowered",
    r"font-family\s*:\s*['\"]?Symbol\b": "symbol",
}
_CLASSES = {"line-through", "strike", "strikethrough", "text-decoration-line-through"}
_NUMERALS = {
    "loweralpha": "a",
    "lowerlatin": "a",
    "upperalpha": "A",
    "upperlatin": "A",
    "lowerroman": "i",
    "upperroman": "I",
}
_STYLED = """descendant-or-self::*[self::del or self::s or self::strike or self::sup or self::sub
    or @style[contains(., 'line-through') or contains(., 'vertical-align') or contains(., 'Symbol')]
    or @class[contains(., 'line-through') or contains(., 'strike')]]"""
# What KaTeX and MathJax draw, beside the formula that they keep for screen readers.
_DRAWN = """/descendant::*[self::mjx-math or self::span[@class='katex-html' or @class='MathJax_Preview']
    or (starts-with(@class, 'MathJax') and following-sibling::*[1]/self::script)]"""
_PICTURED = "/descendant::img[@alt][contains(@class, 'math') or contains(@class, 'latex') or @class='tex']"
_FORMULAS = "/descendant::*[self::math[not(ancestor::math)] or self::script[starts-with(@type, 'math/tex')]]"


def write_formulas(page: Any) -> None:
    """Before hidden elements go, since sites hide the MathML and show a picture."""
    drop_all(page.xpath(_DRAWN))
    holds_mathml = functools.cache(lambda node: any(child.find(".//math") is not None for child in node))
    for picture in page.xpath(_PICTURED):
        if not holds_mathml(picture.getparent()):
            _replace(picture, picture.get("alt"))
    for formula in page.xpath(_FORMULAS):
        text, whole = linear(formula) or formula.get("alttext", ""), formula
        while (up := whole.getparent()).tag in ("span", "mjx-assistive-mml") and up[0] is up[-1]:
            if f"{up.text or ''}{whole.tail or ''}".strip():
                break
            whole = up
        _replace(whole, f" {text}" if _before(whole)[-1:].isdigit() else text)


def write_looks(page: Any, notes: set[str]) -> None:
    for node in reversed(page.xpath(_STYLED)):  # the innermost first
        said = [node.get("style", ""), *(c for c in node.get("class", "").split() if c in _CLASSES)]
        styled = (look for pattern, look in _STYLES.items() if re.search(pattern, " ".join(said)))
        look = LOOK_TAGS.get(node.tag) or next(styled, "")
        text = node.text_content()
        if node.tag not in ("html", "body") and (look == "struck" or (look and len(text) < 40)):
            _replace(node, shown(look, text, _before(node), notes))
    for listing in page.iter("ol"):
        _number(listing)


def _number(listing: Any) -> None:
    items = listing.findall("li")
    if "none" in listing.get("style", ""):
        return
    named = f"{listing.get('style', '')} {listing.get('class', '')}".replace("-", "")
    like = next((like for name, like in _NUMERALS.items() if name in named), listing.get("type", "1"))
    step = -1 if "reversed" in listing.attrib else 1
    number = _whole(listing.get("start"), 1 if step > 0 else len(items))
    for item in items:
        number = _whole(item.get("value"), number)
        item.set("data-number", f"{numeral(number, like)}.")
        number += step


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?[0-9]{1,9}", text) else default


def _before(node: Any) -> str:
    previous = node.getprevious()
    return str(
        (node.getparent().text if previous is None else previous.tail or previous.text_content()) or ""
    )


def _replace(node: Any, text: str) -> None:
    """A cell stays, so that its neighbours keep their columns."""
    tag, spans = node.tag, {name: node.get(name) for name in ("colspan", "rowspan") if node.get(name)}
    node.clear(keep_tail=True)
    node.tag, node.text = tag if tag in ("td", "th", "li", "p") else "span", text
    node.attrib.update(spans)

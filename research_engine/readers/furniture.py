"""Remove what a page holds for finding one's way, and what it hides."""

import functools
import re
from typing import Any

import lxml.etree

from research_engine.readers.elements import drop_all
from research_engine.readers.looks import HIDDEN, STYLED_AWAY
from research_engine.readers.markup import LABEL

OPENS = "data-opens"  # marks a panel that a reader can open, and its label
_NOISE_CLASSES = set(
    """headerlink navheader navfooter toc toctree-wrapper id_link indexterm mw-editsection reference-text
    references navbox sr-only visually-hidden""".split()
)
# Paths use `or` rather than `|`, which takes libxml2 time by the product of what its two sides find.
_NOISE = """/descendant::*[self::script or self::nav or self::button[not(@data-opens)] or @role='navigation'
    or self::sup[contains(@class, 'reference')]]"""
_SPOKEN = "/descendant::span[contains(@class, 'offscreen') or contains(@class, 'sr-only')]"
_HIDDEN = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?<![\w-])(?:left|text-indent)\s*:\s*-\d{4,}px", re.I
)
# The mark names the property that hides.
_INVISIBLE_CELLS = f"""/descendant::*[self::td or self::th][@{STYLED_AWAY}[. != 'display']
    or contains(translate(@style, ' ', ''), 'visibility:hidden')]"""
_TEXT = "body/descendant::text()[not(parent::script)]"
SHELL_CHARS = 500
_PANEL = re.compile(r"accordion|collaps|tab-?pane|faq|spoiler|read-?more", re.I)
_TARGETS = ("aria-controls", "data-target", "data-bs-target")
_AFTER_A_QUESTION = "preceding-sibling::*[1]/descendant-or-self::button[contains(., '?')]"
_CHROME = "ancestor-or-self::*[self::nav or self::header or self::footer or @role='dialog' or @role='menu']"


def drop_furniture(page: Any, notes: set[str]) -> None:
    _mark_panels(page)
    _say_what_is_drawn(page)
    classed = page.xpath("body/descendant::*[@class]")
    hidden = _hidden(page)
    unseen = [*hidden, *(n for n in classed if not _NOISE_CLASSES.isdisjoint(n.get("class").split()))]
    found = [*page.xpath(_NOISE), *unseen]
    noise = [node for node in found if node.tag != "body" and node.find(".//h1") is None]
    lost = set(hidden).intersection(noise)
    notes.update([HIDDEN] * any(node.text_content().strip() and not node.xpath(_CHROME) for node in lost))
    drop_all(noise, parting={node for node in noise if node.text_content()})


def drop_hidden(page: Any, notes: set[str]) -> None:
    """Of HTML that has no furniture."""
    _mark_panels(page)
    hidden = _hidden(page)
    worded = {node for node in hidden if node.text_content().strip()}
    notes.update([HIDDEN] * bool(worded))
    drop_all(hidden, parting=worded)


def _hidden(page: Any) -> list[Any]:
    """A rule that hides the title or most of the text is one that a script lifts once the page has loaded."""
    whole = sum(len(text.strip()) for text in page.xpath(_TEXT))

    def is_lifted(node: Any) -> bool:
        if node.attrib.pop(STYLED_AWAY, None) is None or _is_hidden(node):
            return False
        size = len(node.text_content())
        return bool(
            node.tag == "h1" or (size > max(whole / 2, SHELL_CHARS) and node.find(".//p") is not None)
        )

    for cell in page.xpath(_INVISIBLE_CELLS):  # each keeps its place, or its row would shift
        content = cell.makeelement("span", hidden="")
        content.text, content[:], cell.text = cell.text, list(cell), None
        cell.append(content)
        lxml.etree.strip_attributes(cell, STYLED_AWAY, "style")
    nodes = page.xpath(f"body/descendant::*[@style or @hidden or @{STYLED_AWAY}]")
    return [node for node in nodes if _is_hidden(node) and OPENS not in node.attrib and not is_lifted(node)]


def _say_what_is_drawn(page: Any) -> None:
    """A price that is drawn in pieces, a tick in a cell, and a button within a sentence."""
    twins = []
    for spoken in page.xpath(_SPOKEN):
        drawn = None if (spoken.tail or "").strip() else spoken.getnext()
        if drawn is not None and drawn.tag == "span" and drawn.get("aria-hidden") == "true":
            spoken.attrib.clear()
            twins.append(drawn)
    drop_all(twins)
    for cell in page.xpath("/descendant::td[.//img/@alt][not(normalize-space())]"):
        for picture in cell.findall(".//img[@alt]"):
            picture.tag, picture.text = "span", picture.get("alt")
    for paragraph in page.xpath("/descendant::p[button]"):
        in_a_sentence = bool((paragraph.text or "").strip())
        for node in paragraph:
            if node.tag == "button" and in_a_sentence:
                node.tag = "span"
            in_a_sentence |= bool((node.tail or "").strip())


def _is_hidden(node: Any) -> bool:
    return bool(
        STYLED_AWAY in node.attrib
        or _HIDDEN.search(node.get("style", ""))
        or node.get("hidden", "until-found") != "until-found"
    )


def _mark_panels(page: Any) -> None:
    labels = {
        label.get(name).lstrip("#"): label
        for name in _TARGETS
        for label in page.xpath(f"/descendant::*[@{name}]")
    }
    words = functools.cache(lambda node: node.text_content().strip())
    for panel in page.xpath(f"body/descendant::*[@{LABEL}]"):
        panel.set(OPENS, "")
    for panel in page.xpath(
        f"body/descendant::*[@id or @hidden or @style or @{STYLED_AWAY} or @role='tabpanel' or self::details]"
    ):
        label = labels.get(panel.get("id"))
        classes = f"{panel.get('class')} {panel.getparent().get('class')}"
        named = _is_hidden(panel) and (_PANEL.search(classes) or panel.xpath(_AFTER_A_QUESTION))
        opens = label is not None or named or panel.tag == "details" or panel.get("role") == "tabpanel"
        if opens and not panel.xpath(_CHROME) and re.search(r"[.!?。]|\d", panel.text_content()):
            before = panel.xpath("preceding-sibling::*[1]/descendant-or-self::button") if named else []
            for node in (panel, *before, *([] if label is None else [label])):
                node.set(OPENS, "")
                if node.tag == "button" and words(node.getparent()) == words(node):
                    node.getparent().set(OPENS, "")
                elif node.tag == "button":
                    node.tag = "p"

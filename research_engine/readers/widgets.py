"""Rewrite what a page draws with roles and controls as plain HTML: tabs, tables and tick boxes."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from research_engine.readers.elements import drop_all
from research_engine.readers.looks import STYLED_AWAY, box
from research_engine.readers.markup import HEADINGS, LABEL
from research_engine.readers.text import one_line

_TABLES = "/descendant::*[@role='table' or @role='grid' or @role='treegrid'][not(self::table)]"
_CELLS = {"cell": "td", "gridcell": "td", "rowheader": "td", "columnheader": "th"}
_ROW_LOOKS = ("class", "hidden", "style", STYLED_AWAY)
_STRIPS = """/descendant::*[@role='tablist' or (contains(@class, 'tab') or contains(../@class, 'tab'))
    and (label[2] or li[2]/a[starts-with(@href, '#')] or *[2][self::button or @data-tab or @data-toggle])]"""
_TAB = re.compile(r"(?<![a-z])tab(?!le)|Tab(?!le)")
_POINTERS = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")
_BOXES = """descendant::*[self::input[@type='checkbox' or @type='radio'][not(@role='button')]
    or @aria-checked and (@role='checkbox' or @role='radio')]"""
_PICKS_A_ROW = "parent::td[not(preceding-sibling::td[1])]/ancestor::table[1]/descendant::tr[1]/th[1]/input"
_OPENS_AN_ITEM = """parent::li[contains(@class, 'accordion') or contains(../@class, 'accordion')
    or label[contains(., '?')]/following-sibling::*[1][self::div]]"""
LABEL_CHARS = 80
MOST_TABS = 50


def write_tables(page: Any) -> None:
    for table in reversed(page.xpath(_TABLES)):
        rows = [list(_with_role(row, set(_CELLS))) for row in _with_role(table, {"row"})]
        if not any(rows):
            continue
        plain = table.makeelement("table")
        for old, cells in zip(list(_with_role(table, {"row"})), rows, strict=True):
            plain.append(row := table.makeelement("tr", {k: v for k, v in old.items() if k in _ROW_LOOKS}))
            for cell in cells:
                cell.tag, cell.tail = _CELLS[cell.get("role")], None
                cell.attrib.update({span: cell.get(f"aria-{span}", "1") for span in ("colspan", "rowspan")})
                row.append(cell)
        table.tag = "div"  # with what is left in it, such as a caption
        del table.attrib["role"]
        table.append(plain)


def _with_role(node: Any, roles: set[str]) -> Iterator[Any]:
    """The outermost within it."""
    for child in node:
        yield from [child] if child.get("role") in roles else _with_role(child, roles)


def write_boxes(root: Any) -> None:
    """One without words beside it, or that sits among the panels it opens, is a switch of the page's own."""
    for control in root.xpath(_BOXES):
        if control.xpath(f"{_PICKS_A_ROW} or {_OPENS_AN_ITEM}"):
            continue
        beside = control.getnext()
        if (
            (control.tail or "").strip()
            or control.tag != "input"
            or control.getparent().tag in ("label", "td", "p", "li")
            or (beside is not None and beside.tag in ("label", "span") and not _is_a_switch(control, beside))
        ):
            ticked = "checked" in control.attrib or control.get("aria-checked") == "true"
            control.text = f" {box(ticked)} {control.text or ''}"
            control.tag = "span"


def _is_a_switch(control: Any, label: Any) -> bool:
    opened = label.getnext()
    return "toggle" in control.get("class", "") or (opened is not None and opened.tag in ("div", "nav", "ul"))


def label_panels(page: Any) -> None:
    """Each tab's label leaves its strip, and stands over its own panel."""
    by_id = {node.get("id"): node for node in page.xpath("/descendant::*[@id]")}
    by_label = {node.get("aria-labelledby"): node for node in page.xpath("//*[@role='tabpanel']")}
    gone = []
    for strip in page.xpath(_STRIPS):
        tabs = list(_with_role(strip, {"tab"})) or strip.findall("label") or list(strip)
        labels = [one_line(tab.text_content()) or tab.get("aria-label", "") for tab in tabs]
        if not 0 < len(tabs) <= MOST_TABS or not all(0 < len(label) <= LABEL_CHARS for label in labels):
            continue
        panels = [_pointed_at(tab, by_id, by_label) for tab in tabs]
        if all(panel is None for panel in panels):
            panels = _in_order(strip, tabs)
        pairs = [
            (label, panel)
            for tab, label, panel in zip(tabs, labels, panels, strict=False)
            if _may_be_a_panel(panel, tab) and (panels.count(panel) == 1 or _is_selected(tab))
        ]
        for label, panel in pairs:
            _label(panel, label)
        switches = [
            *strip.findall("input"),
            *itertools.takewhile(_is_an_input, strip.itersiblings(preceding=True)),
        ]
        gone += [*tabs, *switches] if pairs else []
    drop_all(gone)


def _pointed_at(tab: Any, by_id: dict[str, Any], by_label: dict[str, Any]) -> Any:
    for node in itertools.islice(tab.iter(), 3):
        named = (by_id.get(node.get(name, "").removeprefix("#") or "\0") for name in _POINTERS)
        for panel in (by_label.get(node.get("id") or "\0"), *named):
            if panel is not None:
                return panel
    return next(iter(tab.xpath("self::label/following-sibling::*[1][self::div]")), None)


def _in_order(strip: Any, tabs: list[Any]) -> list[Any]:
    """Panels that nothing points at follow the strip. A script may have written only the open one."""
    for near in (strip, *itertools.islice(strip.iterancestors(), 2)):
        after = [n for n in itertools.islice(near.itersiblings(), 2 * len(tabs)) if n.tag != "input"]
        panels = [panel for node in after for panel in _panels_in(node)]
        if not panels and after and near is strip:
            named = [node for node in after if "tab" in node.get("class", "")]
            inside = named[0] if named else after[0] if strip.find("label") is not None else ()
            panels = named if len(named) == len(tabs) else list(inside)
        if len(panels) == len(tabs):
            return panels
        if len(panels) == 1:
            return [panels[0] if _is_selected(tab) else None for tab in tabs]
    return []


def _panels_in(node: Any) -> Iterator[Any]:
    return iter([node]) if node.get("role") == "tabpanel" else _with_role(node, {"tabpanel"})


def _may_be_a_panel(panel: Any, tab: Any) -> bool:
    """A list of links to a page's headings is no strip of tabs."""
    return (
        panel is not None
        and panel.tag in ("div", "section", "article", "li", "pre")
        and LABEL not in panel.attrib
        and panel not in tab.iterancestors()
        and any(
            _TAB.search(" ".join(n.get(name, "") for name in ("role", "class", "id", "data-toggle")))
            for n in (panel, tab, tab.getparent(), tab.getparent().getparent())
        )
    )


def _is_an_input(node: Any) -> bool:
    return bool(node.tag == "input")


def _is_selected(tab: Any) -> bool:
    return bool(tab.get("aria-selected") == "true")


def _label(panel: Any, label: str) -> None:
    """A heading within would end the label's reach, so there the label becomes the heading above it."""
    headings = list(panel.iterdescendants(*HEADINGS))
    panel.set(LABEL, "" if headings else label.rstrip(".:!?"))
    if headings:
        top = panel.makeelement(min(heading.tag for heading in headings))
        top.text, top.tail, panel.text = label, panel.text, None
        for heading in headings:
            heading.tag = f"h{min(int(heading.tag[1]) + 1, 6)}"
        panel.insert(0, top)

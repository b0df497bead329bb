"""The text of an OpenDocument element, by way of HTML."""

import datetime
import functools
import html
import re
from typing import Any

import lxml.html

from research_engine.readers.elements import attribute, name_of, number
from research_engine.readers.file import File
from research_engine.readers.formulas import linear
from research_engine.readers.inline import write_looks
from research_engine.readers.looks import (
    COMMENTED,
    HIDDEN,
    STRUCK,
    box,
    from_symbol_font,
    is_symbol_font,
    numeral,
)
from research_engine.readers.markup import blocks_of, head_tables, to_text
from research_engine.readers.number_formats import percentage
from research_engine.readers.paging import PAGE_BREAK
from research_engine.readers.tables import WIDEST_SPAN
from research_engine.readers.text import one_line

_CHARACTERS = {"s": " ", "tab": " ", "line-break": " ", "soft-page-break": PAGE_BREAK}
_UNSEEN = set(
    (
        "forms desc title binary-data sequence-decls number page-number table-of-content page-thumbnail par "
        "ruby-text"
    ).split()
)
_NOTED = {"annotation": COMMENTED, "deletion": STRUCK}
_TAGS = {"table": "table", "table-row": "tr", "table-cell": "td", "list": "ul"}
MOST_LEVELS = 10  # of a list, as in the standard
_PROPERTIES = set(
    """display visibility text-line-through-style text-line-through-type font-family font-name
    text-position""".split()
)


class Converter:
    def __init__(self, file: File, content: Any) -> None:
        self._file = file
        roots = [file.xml("styles.xml"), content] if "styles.xml" in file.archive.NameToInfo else [content]
        self._styles = {
            attribute(s, "name"): s for root in roots for s in root.iter("{*}style", "{*}list-style")
        }
        self._outline = next((s for root in roots for s in root.iter("{*}outline-style")), None)
        self._controls = {attribute(c, "id"): c for c in content.iterfind(".//{*}forms//{*}form/*")}
        self._counts: dict[Any, dict[int, int]] = {}  # for each list style, by level
        self._after: list[str] = []  # what follows the paragraph in hand: its footnotes and frames
        self._properties = functools.cache(self._gathered)
        self._own = functools.cache(_own_properties)
        self._levels = functools.cache(_levels_of)

    def text(self, node: Any) -> str:
        root = lxml.html.fragment_fromstring(self._html(node, 0, None), create_parent="div")
        write_looks(root, self._file.notes)
        head_tables(root)
        return to_text(blocks_of(root))

    def line(self, cell: Any) -> str:
        if all(name_of(p) == "p" and not len(p) for p in cell) and not self._look(cell):
            return one_line(" ".join(p.text or "" for p in cell))
        return one_line(" ".join(self.text(part) for part in cell))

    def style(self, node: Any) -> dict[str, str]:
        return self._properties(attribute(node, "style-name"))

    def _gathered(self, name: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for _ in range(10):
            if (style := self._styles.get(name)) is None:
                break
            found = self._own(style) | found
            name = attribute(style, "parent-style-name")
        return found

    def _look(self, node: Any) -> str:
        """As an HTML tag. The nearest style that says anything decides."""
        style: dict[str, str] = {}
        for above in [node, *node.iterancestors("{*}span", "{*}p", "{*}h", "{*}table-cell")]:
            style = self.style(above) | style
        if style.get("display") == "none":
            return "hidden"
        if style.get("text-line-through-style", style.get("text-line-through-type", "none")) != "none":
            return "del"
        if is_symbol_font(style.get("font-family") or style.get("font-name", "").rstrip("0123456789")):
            return "symbol"
        position = style.get("text-position", "0")
        return "sub" if position.startswith(("sub", "-")) else "" if position.startswith("0") else "sup"

    def _html(self, node: Any, depth: int, numbering: Any) -> str:
        name = name_of(node)
        if name in _NOTED:
            self._file.notes.add(_NOTED[name])
        if name in _UNSEEN or name in _NOTED or name in ("change-info", "covered-table-cell"):
            return ""
        if attribute(node, "display") == "none" and len(node):  # a section or a shape
            self._file.notes.add(HIDDEN)
            return ""
        if name in _CHARACTERS:
            return _CHARACTERS[name] if name_of(node.getparent()) not in ("table", "list") else ""
        if name in ("control", "fieldmark"):
            return html.escape(_state(self._controls.get(attribute(node, "control"), node)))
        if name == "object":
            return self._object(attribute(node, "href"))
        if name == "note":
            mark = f"[{html.escape(node.findtext('{*}note-citation', ''))}]"
            self._after.append(f"<p>{mark} {html.escape(self.line(node.find('{*}note-body')))}</p>")
            return mark
        if name == "list":
            depth, numbering = depth + 1, self._styles.get(attribute(node, "style-name"), numbering)
            if depth == 1 and not (
                attribute(node, "continue-numbering") == "true" or attribute(node, "continue-list")
            ):
                self._counts.pop(numbering, None)
        label = self._label(node, numbering, depth) if name == "list-item" else ""
        outer, self._after = self._after, [] if name in ("p", "h") else self._after
        parts = [self._words(node, node.text)]
        for child in node:
            parts += (self._html(child, depth, numbering), self._words(node, child.tail))
        inner, after, self._after = "".join(parts), "".join(self._after) * (self._after is not outer), outer
        return self._wrapped(node, inner, label) + after

    def _words(self, node: Any, text: str | None) -> str:
        if not text or not (look := self._look(node)):
            return html.escape(text or "")
        if look == "hidden":
            self._file.notes.add(HIDDEN)
            return ""
        if look == "symbol":
            return html.escape(from_symbol_font(text))
        return f"<{look}>{html.escape(text)}</{look}>"

    def _wrapped(self, node: Any, inner: str, label: str) -> str:
        name = name_of(node)
        if name == "h" or (name == "p" and attribute(node, "style-name") == "Title"):
            level = number(node, "outline-level")
            own = (
                name == "h"
                and name_of(node.getparent()) != "list-item"
                and attribute(node, "is-list-header") != "true"
            )
            label, tag = self._label(node, self._outline, level) if own else "", f"h{min(level, 6)}"
            return f"<{tag}>{label}{inner}</{tag}>"
        if name == "p":
            return f"<div>{inner}</div>"
        if name == "list-item":
            return f"<li>{re.sub('^<(div|h.)>', lambda tag: tag[0] + label, inner)}</li>"
        if name == "text-box" and next(node.iterancestors("{*}p", "{*}h"), None) is not None:
            self._after.append(inner)
            return ""
        if name == "table-cell":
            down, across, times = (
                number(node, f"number-{kind}")
                for kind in ("rows-spanned", "columns-spanned", "columns-repeated")
            )
            return f'<td rowspan="{down}" colspan="{across}">{inner}</td>' * (
                min(times, WIDEST_SPAN) if len(inner) < 200 else 1
            )
        return f"<{_TAGS[name]}>{inner}</{_TAGS[name]}>" if name in _TAGS else inner

    def _label(self, node: Any, numbering: Any, depth: int) -> str:
        levels = {} if numbering is None else self._levels(numbering)
        if (rule := levels.get(depth)) is None or not attribute(rule, "num-format"):
            return ""
        counts = self._counts.setdefault(numbering, {})
        if len(node) and name_of(node[0]) == "list" and depth in counts:  # it only holds a deeper list
            return ""
        following = counts[depth] + 1 if depth in counts else number(rule, "start-value")
        counts = self._counts[numbering] = {level: n for level, n in counts.items() if level < depth}
        counts[depth] = number(node, "start-value", following)
        shown = [level for level in levels if depth - number(rule, "display-levels") < level <= depth]
        numbers = ".".join(
            numeral(counts.get(level, 1), attribute(levels[level], "num-format")) for level in shown
        )
        return html.escape(f"{attribute(rule, 'num-prefix')}{numbers}{attribute(rule, 'num-suffix')} ")

    def _object(self, folder: str) -> str:
        """A formula, or a chart as the table of its values."""
        if (
            member := f"{folder.removeprefix('./').rstrip('/')}/content.xml"
        ) not in self._file.archive.NameToInfo:
            return ""
        if name_of(root := self._file.xml(member)) == "math":
            return html.escape(linear(root))
        formats = {
            attribute(style, "name"): name_of(style)
            for style in root.iter("{*}percentage-style", "{*}date-style")
        }
        kinds = {formats.get(attribute(style, "data-style-name")) for style in root.iter("{*}style")}
        for row in root.iterfind(".//{*}table-rows/{*}table-row"):
            for column, cell in enumerate(row):
                if (value := attribute(cell, "value")) not in ("", "NaN") and len(cell):
                    cell[0].text = _charted(
                        float(value), ("percentage-style" if column else "date-style") in kinds, column
                    )
        titles = "".join(
            f"<div>{html.escape(one_line(''.join(t.itertext())))}</div>"
            for t in root.iterfind(".//{*}chart/{*}title")
        )
        for embedded in list(root.iter("{*}object")):
            embedded.getparent().remove(embedded)
        return titles + "".join(self._html(table, 0, None) for table in root.iterfind(".//{*}chart/{*}table"))


def _state(control: Any) -> str:
    """What a form's control shows. A fieldmark is one that came from Word."""
    kind = attribute(control, "type").rpartition(".")[2] or name_of(control)
    params = [(attribute(part, "name"), attribute(part, "value")) for part in control]
    if kind == "FORMCHECKBOX":
        return f" {box(('Checkbox_Checked', 'true') in params)} "
    if kind == "FORMDROPDOWN":
        entries = [value for name, value in params if name == "Dropdown_ListEntry"]
        return "".join(entries[int(dict(params).get("Dropdown_Selected") or 0) :][:1])
    if kind in ("checkbox", "radio"):
        state = attribute(control, "current-state") or attribute(control, "current-selected")
        return f" {box(state in ('checked', 'true'))} {attribute(control, 'label')} "
    chosen = [
        attribute(option, "label") for option in control if attribute(option, "current-selected") == "true"
    ]
    return "" if kind == "password" else ", ".join(chosen) or attribute(control, "current-value")


def _own_properties(style: Any) -> dict[str, str]:
    stated = ((key.rpartition("}")[2], value) for part in style for key, value in part.items())
    return {name: value for name, value in stated if name in _PROPERTIES}


def _levels_of(numbering: Any) -> dict[int, Any]:
    return {level: rule for rule in numbering if 0 < (level := number(rule, "level", 0)) <= MOST_LEVELS}


def _charted(value: float, styled: bool, column: int) -> str:
    """A styled value is a percentage, and a styled label a date."""
    if not styled:
        return f"{value:.15g}"
    return percentage(value) if column else str(datetime.date(1899, 12, 30) + datetime.timedelta(value))

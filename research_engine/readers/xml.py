"""XML. An article (JATS, DocBook, TEI) is read as prose, and anything else as records."""

import dataclasses
import functools
import re
from html.entities import html5
from typing import Any

import lxml.etree

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract, first_heading
from research_engine.readers.file import File
from research_engine.readers.formulas import linear
from research_engine.readers.html import whole_page
from research_engine.readers.json import written_out
from research_engine.readers.looks import LOOK_TAGS, Look, written

_PARAGRAPHS = {"p", "para", "simpara"}
_SECTIONS = re.compile(r"sec|section|sect\d|chapter|div\d?|abstract|ref-list")
_RENDERED = {"sup": "sup", "sub": "sub", "strike": "del"}
_MAY_HOLD_HTML = {"description", "encoded", "content", "summary"}  # in a feed
_TITLES = {"title", "head", "article-title"}
_AS_HTML = {name: name for name in "p table thead tbody tr td th sup sub del li".split()} | {
    "para": "p",
    "simpara": "p",
    "superscript": "sup",
    "subscript": "sub",
    "strike": "del",
    "row": "tr",
    "entry": "td",
    "cell": "td",
    "informaltable": "table",
    "lb": "br",
    "break": "br",
    "list-item": "li",
    "listitem": "li",
    "item": "li",
    "programlisting": "pre",
    "preformat": "pre",
}


def read(file: File) -> Extract:
    # The text is decoded already, so its declaration goes.
    text = re.sub(r"^\s*<\?xml[^>]*>", lambda found: "\n" * found[0].count("\n"), file.text)
    text = re.sub(r"&(\w{2,30});", _entity, text) if "<!DOCTYPE" in text[:2000] else text
    parser = lxml.etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)  # type: ignore[arg-type]
    try:
        root = lxml.etree.fromstring(text, parser)
    except lxml.etree.XMLSyntaxError as error:
        raise UnreadableError(f"XML that cannot be read ({error.msg}); correct it") from None
    for node in root.iter("*"):
        node.tag = lxml.etree.QName(node).localname
    if not any(node.tag in _PARAGRAPHS or _is_mixed(node) for node in root.iter("*")):
        return dataclasses.replace(written_out(_value(root, file.notes)), title=root.findtext("title") or "")
    _settled(root, file.notes)
    _to_html(root, 1, inline=False)
    text = whole_page(lxml.etree.tostring(root, encoding="unicode", method="html"), file.notes)
    return Extract(text, first_heading(text))


def _entity(found: re.Match[str]) -> str:
    """The usual DTDs name characters as HTML does. None is fetched."""
    character = html5.get(f"{found[1]};")
    return "".join(f"&#{ord(c)};" for c in character) if character else found[0]


def _settled(root: Any, notes: set[str]) -> None:
    """Of two readings, the later: an editor's correction, or the MathML beside TeX. Notes stand apart."""
    for choice in list(root.iter("choice", "alternatives")):
        kept = next(choice.iter("math"), choice[-1] if len(choice) else None)
        choice[:] = [] if kept is None else [kept]
    for node in root.iterfind(".//hi[@rend]"):
        node.tag = next((tag for look, tag in _RENDERED.items() if look in node.get("rend")), node.tag)
    is_in_prose = functools.cache(lambda parent: parent is not None and _is_mixed(parent))
    for node in reversed(list(root.iter("xref", "note", "fn"))):  # the innermost first
        if is_in_prose(node.getparent()) and (node.tag != "xref" or node.get("ref-type") in ("bibr", "fn")):
            text = " ".join(("".join(node.itertext()) if node.tag == "xref" else _said(node, notes)).split())
            node.clear(keep_tail=True)
            node.text = f" [{text}]" if node.tag == "xref" else f" ({text})"


def _said(node: Any, notes: set[str]) -> str:
    """Its words on one line, as they are seen."""
    if node.tag == "math":
        return linear(node)
    runs: list[tuple[Look, str]] = [("", node.text or "")]
    for child in node:
        gap = " " * (child.tag in _PARAGRAPHS or child.tag in ("label", "lb", "break"))
        look = LOOK_TAGS.get(_AS_HTML.get(child.tag, ""), "")
        runs += [(look, gap + _said(child, notes)), ("", gap + (child.tail or ""))]
    return written(runs, notes)


def _is_mixed(node: Any) -> bool:
    return bool(len(node)) and any(
        (text or "").strip() for text in (node.text, *(child.tail for child in node))
    )


def _value(node: Any, notes: set[str]) -> Any:
    """As JSON would hold it. An element that comes again is a list."""
    fields: dict[str, list[Any]] = {name.rpartition("}")[2]: [value] for name, value in node.items()}
    if not len(node):
        text = (node.text or "").strip()
        if node.tag in _MAY_HOLD_HTML and re.search(r"</\w+>|<br", text):
            text = whole_page(text, notes).strip()
        own = {"text" if "value" in fields and text else "value": text}
        return own | {name: value for name, (value,) in fields.items()} if fields else text
    for child in node:
        fields.setdefault(child.tag, []).append(_value(child, notes))
    return {name: values if values[1:] else values[0] for name, values in fields.items()}


def _to_html(node: Any, level: int, *, inline: bool) -> None:
    name, spans = node.tag, {key: value for key, value in node.items() if key in ("colspan", "rowspan")}
    if name == "math":
        formula = linear(node)
        node.clear(keep_tail=True)
        node.text = formula
    in_prose = inline or name in _PARAGRAPHS or name in _TITLES or _is_mixed(node)
    for child in node:
        _to_html(child, level + bool(_SECTIONS.fullmatch(name)), inline=in_prose)
    node.attrib.clear()
    node.attrib.update(spans)
    heading = f"h{min(level, 6)}" if name in _TITLES and not inline else ""
    node.tag = heading or _AS_HTML.get(name) or ("span" if inline else "div")

"""Write into a Word document's XML what mammoth would drop or misread."""

import functools
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

import lxml.etree

from research_engine.readers.docx_numbers import Numbers, setting
from research_engine.readers.elements import attribute, name_of
from research_engine.readers.file import File
from research_engine.readers.formulas import linear
from research_engine.readers.looks import COMMENTED, HIDDEN, STRUCK, from_symbol_font, is_symbol_font
from research_engine.readers.office import linked_parts

GRAPHIC = "\ue0fa"  # with a number, it stands for a chart or a diagram until the text is written
_OFF = (None, "0", "false", "off")


class Mender:
    def __init__(self, file: File) -> None:
        self.graphics: list[str] = []
        self._file, members = file, file.archive.NameToInfo
        styles = file.xml("word/styles.xml").iterfind("{*}style") if "word/styles.xml" in members else ()
        self._styles = {attribute(style, "styleId"): style for style in styles}
        # A style is asked again for each run that has it.
        self._setting, self._looks = functools.cache(setting), functools.cache(_looks_of)
        self._numbers = Numbers(file.xml("word/numbering.xml")) if "word/numbering.xml" in members else None

    def mended(self, part: str) -> bytes:
        root = self._file.xml(part)
        word = root.tag.rpartition("}")[0] + "}"
        if any("".join(gone.itertext()) for gone in root.iter(f"{word}del")):
            self._file.notes.add(STRUCK)
        if root.find(f".//{word}commentReference") is not None:
            self._file.notes.add(COMMENTED)
        lxml.etree.strip_elements(root, f"{word}moveFrom", f"{word}del")
        lxml.etree.strip_tags(root, f"{word}moveTo", f"{word}fldSimple")
        for ruby in list(root.iter(f"{word}ruby")):  # its word, without the reading
            ruby[:] = ruby.findall(f"{word}rubyBase//{word}t")
        lxml.etree.strip_tags(root, f"{word}ruby")
        for menu in list(root.iter(f"{word}ddList")):
            _write_choice(menu, word)
        for formula in root.xpath(
            "descendant::*[starts-with(local-name(), 'oMath')][not(ancestor::*[local-name()='oMathPara'])]"
        ):
            formula.getparent().replace(formula, _run(word, linear(formula)))
        for paragraph in list(root.iter(f"{word}p")):
            if len(paragraph):
                self._mend(paragraph, word)
        links = linked_parts(self._file, part)
        for drawing in root.xpath(
            "descendant::*[local-name()='graphicData'][*[local-name()='chart' or local-name()='relIds']]"
        ):
            self._add_graphic(drawing, links, word)
        return lxml.etree.tostring(root)

    def _inherited(self, name: str | None) -> Iterator[Any]:
        """A style, and those that it is based on."""
        for _ in range(10):
            if not name or (style := self._styles.get(name)) is None:
                return
            yield style
            name = self._setting(style, "basedOn")

    def _mend(self, paragraph: Any, word: str) -> None:
        style = setting(paragraph, "pPr/pStyle")
        line = list(self._inherited(style))
        for child in list(paragraph):
            for run in [child] if child.tag == f"{word}r" else child.findall(f"{word}r"):
                styles = [*self._inherited(setting(run, "rPr/rStyle")), *line]
                self._mend_run(run, ChainMap(_looks_of(run), *map(self._looks, styles)), word)

        def first(path: str) -> str | None:
            stated = [setting(paragraph, path), *(self._setting(style, path) for style in line)]
            return next((value for value in stated if value is not None), None)

        list_id, depth = first("pPr/numPr/numId"), first("pPr/numPr/ilvl")
        if (
            list_id
            and self._numbers
            and not any(a.tag.endswith("}Fallback") for a in paragraph.iterancestors())
        ):
            label = self._numbers.next(list_id, int(depth) if depth else None, style)
            if label and "".join(paragraph.itertext()).strip():
                paragraph.insert(int(paragraph[0].tag == f"{word}pPr"), _run(word, f"{label} "))

    def _mend_run(self, run: Any, stated: Mapping[str, str], word: str) -> None:
        said = stated.get
        if is_symbol_font(font := said("rFonts", "")) or font.startswith("Wingdings"):  # as for tick boxes
            for text in run.iterfind(f"{word}t"):
                text.text = from_symbol_font(text.text or "", font.strip().title())
        if said("vanish") not in _OFF:
            self._file.notes.update([HIDDEN] * bool(run.findtext(f"{word}t", "").strip()))
            run.getparent().remove(run)
            return
        position = (
            "superscript" if (said("position") or "").isdigit() and int(said("position") or 0) >= 4 else None
        )
        struck = said("strike") not in _OFF or said("dstrike") not in _OFF
        if run.find(f"{word}t") is not None and (struck or (position := said("vertAlign") or position)):
            for old in run.findall(f"{word}rPr"):
                run.remove(old)
            run.insert(0, looks := lxml.etree.Element(f"{word}rPr"))
            name, value = ("strike", "1") if struck else ("vertAlign", position or "")
            lxml.etree.SubElement(looks, word + name, {f"{word}val": value})

    def _add_graphic(self, drawing: Any, links: dict[str, str], word: str) -> None:
        from research_engine.readers.drawings import graphics

        next(drawing.iterancestors(f"{word}p")).addnext(paragraph := lxml.etree.Element(f"{word}p"))
        paragraph.append(_run(word, f"{GRAPHIC}{len(self.graphics)}"))
        self.graphics.append("\n\n".join(graphics(drawing, links, self._file)))


def _write_choice(menu: Any, word: str) -> None:
    """An old form's drop-down stores only the number of its choice."""
    entries = [attribute(entry, "val") for entry in menu.iterfind(f"{word}listEntry")]
    chosen = int(setting(menu, "result") or setting(menu, "default") or 0)
    if (run := next(menu.iterancestors(f"{word}r"), None)) is not None:
        run.addprevious(_run(word, "".join(entries[chosen:][:1])))


def _looks_of(node: Any) -> dict[str, str]:
    """What a run or a style says of its letters. A switch that states no value is on."""
    looks: dict[str, str] = {}
    for look in node.iterfind("{*}rPr/*"):
        if (name := name_of(look)) != "rFonts":
            looks.setdefault(name, attribute(look, "val", "1"))
        elif font := attribute(look, "ascii"):
            looks.setdefault(name, font)
    return looks


def _run(word: str, text: str) -> Any:
    run = lxml.etree.Element(f"{word}r")
    lxml.etree.SubElement(run, f"{word}t").text = text
    return run

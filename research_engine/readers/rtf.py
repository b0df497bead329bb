"""RTF, through striprtf. It ignores looks, cells and footnotes, so those are first put in as marks."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import get_args

import lxml.etree
from striprtf.striprtf import remove_pict_groups, rtf_to_text

from research_engine.readers.extract import Extract, first_heading, year_heading
from research_engine.readers.file import File
from research_engine.readers.formulas import linear
from research_engine.readers.looks import HIDDEN, Look, box, written
from research_engine.readers.tables import WIDEST_SPAN, headed_table, uncertain
from research_engine.readers.text import clean, one_line

_TOKEN = re.compile(r"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\.|[{}]|[^\\{}]+", re.S)
_SWITCHES = {"strike": "struck", "striked": "struck", "deleted": "struck", "v": "hidden"}
_SWITCHES |= {"super": "raised", "up": "raised", "sub": "lowered"}
_MARKS = {
    look: chr(0xE0E0 + n) for n, look in enumerate(("hidden", "struck", "raised", "lowered", "symbol", ""))
}
_LOOKS: dict[str, Look] = {_MARKS[look]: look for look in get_args(Look)}
_CELL, _BREAK, _HEADING, _ROW = "\ue0f5", "\ue0f6", "\ue0f7", "\ue0f8"
_HEADING_STYLE = re.compile(r"\\s(\d+)\\[^{};]{0,600} heading ([1-6]);", re.I)
_SYMBOL_FONT = re.compile(r"\{\\f(\d+)\\[^;]{0,200}?[ }]Symbol[;{]")
_FORM_FIELD = re.compile(  # as far as its settings, which may name the entries of a drop-down
    r"\{\\field(?=(?:(?!\\field|\\fldrslt).){0,3000}?\\fftype([12])((?:(?!\\field|\\fldrslt).){0,5000}))",
    re.S,
)
_LEVEL = re.compile(f"{_HEADING}([1-6])?")
_RUN = re.compile("([\ue0e0-\ue0e5])([^\ue0e0-\ue0e5]*)")
_LAYOUT = re.compile(rf"{_ROW}(\d+){_ROW}")  # the number of a row's cells among all such

Cell = tuple[str, str]  # its right edge, and the word that joins it to the cell above or to its left


def read(file: File) -> Extract:
    source = _as_ascii(remove_pict_groups(file.body.decode("latin-1")))
    source = re.sub(r"\{\\\*\\footnote", r"{\\footnote", source[source.index("{") :])
    source = _FORM_FIELD.sub(_state, source)
    layouts: list[list[Cell]] = [[]]
    marked = rtf_to_text("".join(_marked(source, layouts)), errors="replace")
    marked = marked.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = clean("\n\n".join(_blocks(_as_seen(marked, file.notes).split("\n"), layouts))) + "\n"
    return Extract(text, first_heading(text), year=year_heading(text))


def _as_ascii(source: str) -> str:
    """RTF names its own code pages, but a script that fills in a template writes UTF-8."""
    try:
        source = source.encode("latin-1").decode("utf-8-sig")
    except UnicodeDecodeError:
        return re.sub("[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):x}", source)
    return re.sub("[^\0-\x7f]", lambda letter: _character(letter[0]), source)


def _state(field: re.Match[str]) -> str:
    """A tick box or a drop-down, before its field. A result of 25 means the default."""
    stated = dict(re.findall(r"\\ff(res|defres)(\d{1,3})", field[2]))
    result = int(stated.get("defres", 0) if stated.get("res", "25") == "25" else stated["res"])
    entries = re.findall(r"\\ffl ([^{}]*)", field[2])
    shown = (
        "".join(map(_character, f" {box(result == 1)} "))
        if field[1] == "1"
        else "".join(entries[result:][:1])
    )
    return f"{{{shown}}}{field[0]}"


def _character(mark: str) -> str:
    return f"{{\\uc0\\u{ord(mark)}}}"


def _marked(source: str, layouts: list[list[Cell]]) -> Iterator[str]:
    """With a mark wherever the look changes. The rows that it defines are added to `layouts`."""
    groups: list[frozenset[str]] = [frozenset()]  # the switches that are on in each
    footnotes: list[int] = []
    in_table, joining = False, ""
    symbol_fonts = set(_SYMBOL_FONT.findall(source[:200_000]))
    levels = dict(_HEADING_STYLE.findall(source[:200_000]))
    for token in (tokens := _TOKEN.finditer(source)):
        word, before, text = token[1] or "", groups[-1], token[0]
        if text == "{":
            groups.append(before)
        elif text == "}" and groups[1:]:
            if footnotes[-1:] == [len(groups)]:
                text = ")}" * bool(footnotes.pop())
            groups.pop()
        elif word in _SWITCHES:
            groups[-1] = before - {_SWITCHES[word]} if token[2] == "0" else before | {_SWITCHES[word]}
        elif word == "f":
            groups[-1] = before | {"symbol"} if token[2] in symbol_fonts else before - {"symbol"}
        elif word in ("plain", "nosupersub"):
            groups[-1] = frozenset() if word == "plain" else before - {"raised", "lowered"}
        elif word in ("intbl", "pard"):
            in_table = word == "intbl"
        elif word == "footnote":
            footnotes.append(len(groups))
            groups[-1], text = frozenset(), _character(_MARKS[""]) + " ("
        elif word in ("cell", "nestcell", "line") or (word == "par" and (in_table or footnotes)):
            text = _character(_CELL if word == "cell" else _BREAK)
        elif word == "trowd":
            layouts.append([])
        elif word in ("clvmrg", "clmrg"):
            joining = word
        elif word == "cellx":
            layouts[-1].append((token[2], joining))
            joining = ""
        elif word == "row":
            mark = _character(_ROW)
            text = f"{_mark_of(frozenset())}{mark}{len(layouts) - 1}{mark}{_mark_of(before)}{text}"
        elif text == "\\\\":  # or striprtf's patterns would take the letters after it for a word
            text += "{}"
        elif word == "mmath" or word.startswith("fonttbl"):
            text = (_equation(tokens) if word == "mmath" else _font_table(tokens)) + "}"
            del groups[max(1, len(groups) - 1) :]
        elif word == "s" and token[2] in levels:
            text = _character(_HEADING) + levels[token[2]]
        elif word == "outlinelevel" and int(token[2] or 9) < 6:
            text = f"{_character(_HEADING)}{int(token[2]) + 1}"
        elif word.lower() == "fldinst":  # or a link's address would be printed
            text = "\\comment "
        elif word in ("listtext", "pntext"):  # or a list's number would be dropped
            text = ""
        yield text
        if groups[-1] != before:
            yield _mark_of(groups[-1])


def _mark_of(switches: frozenset[str]) -> str:
    return _character(_MARKS[next((look for look in _MARKS if look in switches), "")])


def _font_table(tokens: Iterator[re.Match[str]]) -> str:
    """To the end of its group, with only the fonts that name a character set.

    Striprtf would give any other the set of the next, and search for that in time by the cube.
    """
    entries, font, depth = [], "", 1
    for token in tokens:
        if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
            break
        if token[1] == "f" and (token[2] or "").isdigit():
            font = token[2]
        elif token[1] == "fcharset" and font and (token[2] or "").isdigit():
            entries.append(f"{{\\f{font}\\fcharset{token[2]} font;}}")
    return "\\fonttbl" + "".join(entries)


def _equation(tokens: Iterator[re.Match[str]]) -> str:
    """To the end of its group. Its words are the elements of Office's equations, each after an `m`."""
    open_groups = [lxml.etree.Element("formula")]
    texts: list[list[str]] = [[]]  # of each
    for token in tokens:
        node, word = open_groups[-1], token[1] or ""
        if token[0] == "{":
            open_groups.append(lxml.etree.SubElement(node, "group"))
            texts.append([])
        elif token[0] == "}":
            text = clean(rtf_to_text("".join(texts.pop()), errors="replace"))
            if node.tag.lower().endswith("chr"):
                node.set("val", text.strip())
            node.text = None if node.tag == "mathPict" else text
            if open_groups.pop().tag == "formula":
                break
        elif word.startswith("m") and node.tag == "group" and word[1:]:
            node.tag = word[1:]
        elif word in ("", "u") and token[0] != "\\*":
            texts[-1].append("\\'5c" if token[0] == "\\\\" else token[0])
    lxml.etree.strip_elements(node, "mathPict")
    return "".join(map(_character, linear(node)))


def _as_seen(marked: str, notes: set[str]) -> str:
    """Ends of cells and paragraphs stay, whatever their look."""
    runs: list[tuple[Look, str]] = []
    for mark, text in _RUN.findall(_MARKS[""] + marked):
        for at, piece in enumerate(re.split(f"([\n{_CELL}])", text)):
            if mark == _MARKS["hidden"] and not at % 2:
                notes.update([HIDDEN] * bool(piece.strip()))
            elif piece:
                runs.append(("" if at % 2 else _LOOKS.get(mark, ""), piece))
    return written(runs, notes).replace(_BREAK, " ")


def _table(rows: list[tuple[list[str], list[int]]]) -> str:
    """Word writes a cell over several columns as one wide cell, so the right edges say which it covers."""
    columns = max((edges for _, edges in rows), key=len)
    grid: list[list[str]] = []
    for cells, edges in rows:
        if 1 < len(cells) < len(columns) <= WIDEST_SPAN and len(edges) == len(cells):
            ends = [min(range(len(columns)), key=lambda at: abs(columns[at] - edge)) for edge in edges]
            slack = (columns[-1] - columns[0]) / len(columns) / 4
            if ends == sorted(set(ends)) and all(
                abs(columns[end] - edge) <= slack for end, edge in zip(ends, edges, strict=True)
            ):
                cells = [cells[bisect.bisect_left(ends, at)] for at in range(ends[-1] + 1)]
                cells += [""] * (len(columns) - len(cells))
        grid.append(cells)
    fits = [len(cells) == 1 or len(cells) >= len(columns) for cells in grid]
    body = (
        row if fits[0] and fit else uncertain([row])[0] for row, fit in zip(grid[1:], fits[1:], strict=True)
    )
    return headed_table([grid[0], *body])


def _rows(lines: Iterable[str], layouts: list[list[Cell]]) -> Iterator[tuple[list[str], list[int]]]:
    """Each one's cells and their right edges. A merged cell is repeated in all that it covers."""
    above: dict[str, str] = {}  # by right edge
    for line in lines:
        *texts, end = _LEVEL.sub("", line).split(_CELL)
        cells = list(map(one_line, texts))
        layout = layouts[int(found[1])][: len(cells)] if (found := _LAYOUT.search(end)) else []
        for at, (edge, joining) in enumerate(layout):
            if joining and not cells[at]:
                cells[at] = above.get(edge, "") if joining == "clvmrg" else cells[max(0, at - 1)]
        above = {edge: text for (edge, _), text in zip(layout, cells, strict=False)}
        yield cells, [int(edge or 0) for edge, _ in layout]


def _blocks(lines: list[str], layouts: list[list[Cell]]) -> Iterator[str]:
    for is_table, group in itertools.groupby(filter(str.strip, lines), lambda line: _CELL in line):
        if is_table:
            yield _table(list(_rows(group, layouts)))
            continue
        for line in group:
            level = int(found[1] or 0) if (found := _LEVEL.search(line)) else 0
            if text := re.sub("^[•⋅·\uf0b7] ?", "- ", one_line(_LEVEL.sub("", _LAYOUT.sub("", line)))):
                yield f"{'#' * min(level, 6)} {text}".lstrip()

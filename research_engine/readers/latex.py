"""LaTeX, through pylatexenc. A formula keeps its notation, and so does a macro that nothing defines."""

import re
from collections.abc import Iterator
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract, authors_in, year_in
from research_engine.readers.file import File
from research_engine.readers.looks import Look, shown
from research_engine.readers.tables import WIDEST_SPAN, headed_table
from research_engine.readers.text import clean, fenced, one_line

_HEADINGS = {
    "part": 1,
    "chapter": 1,
    "section": 1,
    "subsection": 2,
    "subsubsection": 3,
    "paragraph": 4,
    "frametitle": 2,
}
_LOOKS: dict[str, Look] = dict.fromkeys(("sout", "st", "xout", "deleted", "DIFdel"), "struck")
_LOOKS |= {"textsuperscript": "raised", "textsubscript": "lowered"}
_KEYS = set("cite citep citet autocite parencite textcite ref eqref autoref cref Cref pageref".split())
_FILES = {"input", "include", "subfile"}
_SILENT = dict.fromkeys(
    """label index vspace hspace includegraphics bibliography bibliographystyle usepackage
    documentclass cline title author date thanks pagestyle thispagestyle color todo""".split(),
    "*[{",
) | dict.fromkeys(
    """maketitle centering noindent indent hline toprule midrule bottomrule newpage clearpage
    tableofcontents small large Large LARGE huge Huge footnotesize scriptsize tiny normalsize bf
    it em tt sc rm bfseries itshape appendix xspace smallskip medskip bigskip hfill vfill
    protect raggedright printbibliography endhead endfoot""".split(),
    "",
)
_SILENT |= {"setlength": "{{", "newcommand": "*{[[{", "renewcommand": "*{[[{"}
_ARGUMENTS = dict.fromkeys([*_HEADINGS, "caption", *_LOOKS, *_FILES, "footnote"], "*[{") | dict.fromkeys(
    _KEYS, "*[[{"
)
_ARGUMENTS |= {
    "multicolumn": "{{{",
    "multirow": "[{[{[{",
    "makecell": "*[{",
    "thead": "*[{",
    "shortstack": "[{",
    "parbox": "[{{",
    "href": "{{",
    "textcolor": "{{",
    "replaced": "[{{",
    "SI": "[{{",
    "qty": "[{{",
}
_TABLES = {"tabular": "[{", "tabular*": "{[{", "tabularx": "{[{", "longtable": "[{"}
_VERBATIM = re.compile(r"\\begin\{(verbatim|lstlisting|minted|comment)\}[^\n]*(.*?)(?:\\end\{\1\}|\Z)", re.S)
_DEFINED = re.compile(
    r"\\(?:(?:re)?newcommand\*?\s*\{?|def\s*)\\([a-zA-Z]+)\}?\s*\{((?:[^{}#]|\{[^{}#]{0,200}\}){0,200})\}"
)
_PART_RULE = re.compile(r"\\cmidrule(?:\[[^\]]{0,20}\])?(?:\([^)]{0,40}\))?\{[\d -]{1,20}\}")
_LITERAL = re.compile(r"\\verb\*?([^\w\s])(.{1,300}?)\1|\\url\{([^{}\s]{1,2000})\}")
_WITH_A_FIGURE = re.compile(r"\\([a-zA-Z]+)(?:\{[-+\d.,e ]{1,30}\})+(?:\{[^{}]{0,60}\})?")
_CELL, _ROW, _WHOLE, _TYPED, _DOWN = "\ue0f5", "\ue0f6", "\ue0f7", "\ue0f8", "\ue0f9"
_REACH = re.compile(rf"{_DOWN}(-?\d+){_DOWN}")  # of a cell, in rows; upward if negative
MOST_READINGS = 20  # of each character; a sound file takes one or two


def read(file: File) -> Extract:
    converter = _Converter(file)
    source = _VERBATIM.sub(
        lambda found: converter.whole(fenced(found[2].strip("\n")) * (found[1] != "comment")),
        re.sub(f"[{_CELL}-{_DOWN}]", "", clean(file.text)),
    )
    source = _LITERAL.sub(lambda found: converter.typed(found[2] or found[3]), source)
    source = re.sub(
        r"(?<!\\)%.*\n?", lambda found: "\n" * (found.string[found.end() : found.end() + 1] == "\n"), source
    )
    source = _PART_RULE.sub("", source)
    source = re.sub(r"\\iffalse\b.*?(?:\\fi\b|\Z)", "", source, flags=re.S)
    defined = dict(_DEFINED.findall(source))
    source = re.sub(
        r"\\([a-zA-Z]+)(?:\{\})?",
        lambda m: f"{{{defined[m[1]]}}}" if m[1] in defined else m[0],
        _DEFINED.sub("", source),
    )
    source = _WITH_A_FIGURE.sub(converter.unless_known, source)
    body = source.rpartition("\\begin{document}")[2].partition("\\end{document}")[0]

    def stated(name: str) -> str:
        found = re.search(
            rf"\\{name}(?:\[[^\]]{{0,500}}+\])?\s*+(\{{(?:[^{{}}]|\{{[^{{}}]*\}}){{0,2000}}\}})", source
        )
        return (
            one_line(converter.convert(re.sub(r"\\and\b", ";", found[1])).replace(_ROW, " ")) if found else ""
        )

    title = converter.restored(stated("title"))
    text = "\n\n".join([f"# {title}"] * bool(title) + list(converter.blocks(body))) + "\n"
    return Extract(
        converter.restored(text), title, authors=authors_in(stated("author")), year=year_in(stated("date"))
    )


def _spread(rows: list[list[str]]) -> list[list[str]]:
    """A cell of several rows is repeated in each, where they leave room for it."""
    grid = [[one_line(_REACH.sub("", cell)) for cell in row] for row in rows]
    for at, row in enumerate(rows):
        for column, cell in enumerate(row):
            reach = (
                max(-WIDEST_SPAN, min(int(found[1]), WIDEST_SPAN)) if (found := _REACH.search(cell)) else 0
            )
            below, above = grid[at + 1 : at + max(reach, 0)], grid[max(0, at + reach + 1) : at][::-1]
            for covered in below if reach >= 0 else above:
                if covered[column : column + 1] != [""]:  # it counts lines, which may be more than its rows
                    break
                covered[column] = grid[at][column]
    return grid


class _Walker(latexwalker.LatexWalker):  # type: ignore[misc]
    """After a bracket that is never closed it reads the rest again, so each one more doubles its time."""

    def __init__(self, source: str, grammar: Any) -> None:
        super().__init__(source, latex_context=grammar)
        self._tokens_left = MOST_READINGS * (len(source) + 1)

    def get_token(self, *args: Any, **kwargs: Any) -> Any:
        self._tokens_left -= 1
        if self._tokens_left < 0:
            raise UnreadableError("several of its brackets are never closed; close them")
        return super().get_token(*args, **kwargs)


class _Converter(latex2text.LatexNodes2Text):  # type: ignore[misc]
    def __init__(self, file: File) -> None:
        super().__init__(math_mode="verbatim", strict_latex_spaces="macros")
        self._file = file
        self._wholes: list[str] = []  # blocks whose lines must stay as they are
        self._typed: list[str] = []  # words that must stay as they are
        self._lists: list[int | None] = []  # each open list's last number
        self._open_tables = 0
        self._grammar = latexwalker.get_default_latex_context_db()
        self._grammar.add_context_category(
            "ours",
            macros=[macrospec.MacroSpec(name, spec) for name, spec in (_SILENT | _ARGUMENTS).items()],
            environments=[macrospec.EnvironmentSpec(name, spec) for name, spec in _TABLES.items()],
            prepend=True,
        )

    def convert(self, source: str) -> str:
        nodes, _, _ = _Walker(source, self._grammar).get_latex_nodes()
        return _REACH.sub("", self.nodelist_to_text(nodes))

    def typed(self, text: str) -> str:
        self._typed.append(text)
        return f"{_TYPED}{len(self._typed) - 1}{_TYPED}"

    def restored(self, text: str) -> str:
        return re.sub(rf"{_TYPED}(\d+){_TYPED}", lambda found: self._typed[int(found[1])], text)

    def unless_known(self, use: re.Match[str]) -> str:
        """A macro may give its figures a unit, or make a range of them, so it stays with them."""
        known = self._grammar.get_macro_spec(use[1]) or self.latex_context.get_macro_spec(use[1])
        return use[0] if known or use[1] == "num" else self.typed(use[0])

    def whole(self, block: str) -> str:
        self._wholes.append(block)
        return f"\n\n{_WHOLE}{len(self._wholes) - 1}\n\n"

    def blocks(self, source: str) -> Iterator[str]:
        """A section at a time, so that a long file shows that it is alive."""
        for section in re.split(r"(?m)^(?=\\(?:chapter|section)\b)", source):
            for paragraph in re.split(r"\n\s*\n", self.convert(section)):
                text = one_line(re.sub(f"[{_CELL}{_ROW}]", " ", paragraph))
                if text := self._wholes[int(text[1:])] if re.fullmatch(rf"{_WHOLE}\d+", text) else text:
                    yield text
            self._file.alive()

    def macro_node_to_text(self, node: Any) -> str:
        name = node.macroname
        if name in _SILENT:
            return ""
        if name == "item":
            return self._item(node)
        if name in ("\\", "tabularnewline"):
            return _ROW
        if name not in _ARGUMENTS:
            known = self.latex_context.get_macro_spec(name)
            return str(super().macro_node_to_text(node)) if known else self._unknown(node)
        *others, last = [
            "",
            *(self.node_to_text(a) if a else "" for a in getattr(node.nodeargd, "argnlist", None) or ()),
        ]
        if name in _HEADINGS:
            return f"\n\n{'#' * (_HEADINGS[name] + 1)} {one_line(last)}\n\n"
        if name in _LOOKS:
            before = node.parsing_state.s[max(0, node.pos - 1) : node.pos]
            return shown(_LOOKS[name], last, before, self._file.notes)
        if name in _FILES:
            self._file.notes.add("the files that it includes were not read with it; give their folder")
            return ""
        if name == "multicolumn" and others[1:] and others[1].strip().isdecimal():
            return last if _CELL in last else _CELL.join([last] * min(int(others[1]), WIDEST_SPAN))
        if name == "multirow" and others[2:] and (rows := re.match(r"\s*(-?[0-9]{1,4})", others[2])):
            return f"{_DOWN}{rows[1]}{_DOWN}{last.replace(_ROW, ' ')}"
        if name in ("makecell", "thead", "shortstack", "parbox"):  # its lines are no rows
            return last.replace(_ROW, " ")
        if name == "replaced":
            return others[-1] + shown("struck", last, "", self._file.notes)
        forms = {"caption": f"\n\n{last}\n\n", "footnote": f" ({last})"} | dict.fromkeys(
            ("SI", "qty"), f"{others[-1:] and others[-1]} {last}"
        )
        return f"[{last}]" if name in _KEYS else forms.get(name, last)

    def _unknown(self, node: Any) -> str:
        """Its argument follows as text. With none, it may stand for a value."""
        arguments = [self.node_to_text(a) for a in getattr(node.nodeargd, "argnlist", None) or () if a]
        following = node.parsing_state.s[node.pos + node.len : node.pos + node.len + 2]
        takes_text = following[:1] == "{" and following != "{}"
        return "".join(arguments) or ("" if takes_text else node.latex_verbatim())

    def _item(self, node: Any) -> str:
        label = self.nodelist_to_text(node.nodeoptarg.nodelist) if node.nodeoptarg else ""
        if label or not self._lists or self._lists[-1] is None:
            return f"\n\n- {label} "
        self._lists[-1] += 1
        return f"\n\n{self._lists[-1]}. "

    def specials_node_to_text(self, node: Any) -> str:
        return _CELL if node.specials_chars == "&" else str(super().specials_node_to_text(node))

    def math_node_to_text(self, node: Any) -> str:
        text = one_line(node.latex_verbatim()).replace("\\%", "%").replace("{,}", ",")
        return re.sub(
            r"^(?:\$+|\\[(\[]|\\begin\{\w+\*?\})|(?:(?<!\$)\$++|\\[)\]]|\\end\{\w+\*?\})$|\\label\{[^{}]*\}",
            "",
            text,
        )

    def environment_node_to_text(self, node: Any) -> str:
        name = node.environmentname
        if re.fullmatch(r"(?:equation|align|gather|multline|eqnarray|displaymath)\*?", name):
            return f" {self.math_node_to_text(node)} "
        if name == "tikzpicture":
            return ""
        self._lists.append(0 if name == "enumerate" else None)
        self._open_tables += name in _TABLES
        text = self.nodelist_to_text(node.nodelist)
        self._open_tables -= name in _TABLES
        self._lists.pop()
        if name in _TABLES and self._open_tables and _CELL not in text:  # the lines of one cell
            return str(text).replace(_ROW, " ")
        if name in _TABLES and _WHOLE not in text:
            rows = [row.split(_CELL) for row in text.split(_ROW) if row.strip()]
            return self.whole(headed_table(_spread(rows)))
        heading = {"abstract": "## Abstract", "thebibliography": "## References"}.get(name, "")
        return f"\n\n{heading}\n\n{text}\n\n"

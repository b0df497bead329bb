"""A model's Markdown as statements to check, each with the numbers that it cites and its place."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from research_engine.core.records import Layout
from research_engine.readers.text import clean
from research_engine.retrieval.sentences import sentence_spans

LABEL_WORDS = 6
LONGEST_RANGE = 8
_MARKDOWN = MarkdownIt("js-default").disable(["code", "lheading", "reference", "inline"])
_NUMBERS = r"\d{1,4}(?:(?:[,;–-]|,? and) ?\d{1,4}){0,300}"
_TOKEN = re.compile(
    r"(?P<span>`[^`]+`|[a-z][._][a-z]\w{0,30}\[\d\])"
    r"|(?P<inferred> ?[\[(]infer(?:[^\[\]()]|\[[^\[\]]{0,40}\]){0,120}[\])]"
    r"| ?\binferred from:? \[[\d, ]{1,60}\]|(?<=[.!?]) inferred from \d[\d, ]{0,60}(?:\.(?!\S)|$))"
    rf"|(?P<cited>,? ?\[(?:sources? ?)?{_NUMBERS}\](?![\w(]))",
    re.I,
)
_SPEAKER = re.compile(  # "[3] states that…" would lose its subject with its number
    rf"(?:^|(?<=[.!?] ))(?:[Ss]ources? )?(?=\[{_NUMBERS}\] (?:also |further )?"
    r"(?:states|says|explains|notes|mentions|suggests|recommends|advises|warns|indicates|describes|shows)\b)"
)
_ATTRIBUTION = re.compile(rf"\b((?:[Aa]ccording to|[Aa]s \w+ed (?:in|by)) )(?=\[{_NUMBERS}\])")
_MARKUP = re.compile(r"(`[^`]+`)|!?\[([^\[\]]*)\]\([^)]{0,2000}\)|(?<!\d)\*\*|\*\*(?!\d)|<br ?/?>")
_CITED_FENCE = re.compile(r"(?<=```) (?=\[)")  # with a citation after it, it would not close its block
_QUOTED_LABEL = re.compile(r'^["“]([^"“”]{1,60})["”]:')
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*:?")
_NOT_FOUND = re.compile(r"^\W*not found(?: in the \w+(?: \w+)?)?\**(?:[:.][\s*]*|$)", re.I)
# A model may say in its own words what it was asked to say with "Not found".
_DECLINES = re.compile(
    r"\b(?:the|provided|given) (?:text|passages?|sources?|information)(?: provided| given)? "
    r"do(?:es)?(?: not|n't) (?:\w+ly )?(?:mention|provid|specif|contain|say|state|give|includ|indicat|answer)"
    r"|\[not found\]|\bnot (?:\w+ly )?(?:mentioned|specified|provided|stated|given|found) "
    r"in the (?:\w+ )?(?:text|sources?)\b",
    re.I,
)
_UNSAID = re.compile(r" (?:is|are) not (?:\w+ly )?(?:mentioned|specified|provided|stated|given)\.$")
_YES_OR_NO = re.compile(r"(Yes|No|Ja|Nein|Oui|Non|Sí)[,.!:] +")
_WHOLE = re.compile(r"(?:[^\d\s][.!?]|\d{4}\.|[。！？\]])[\"”’)]?$")  # "is 3." may be the start of 3.5


@dataclass(frozen=True)
class Block:
    """A paragraph, a list or a table."""

    number: int
    heading: str | None = None
    layout: Layout = "prose"


@dataclass(frozen=True)
class Statement:
    text: str
    cites: tuple[int, ...] = ()
    inferred: bool = False  # its writer marked it so
    is_code: bool = False
    lead: str = ""  # such as "Yes,"
    block: Block = Block(0)
    runs_on: bool = False
    cell: tuple[str, str] | None = None
    concludes: bool = False  # it may stand as advice, marked or not

    @property
    def not_found(self) -> str | None:
        """If it says that the sources lack something: what, or "" for all that was asked."""
        if found := _NOT_FOUND.match(self.text):
            return re.split(r"(?<=[.?？]) ", self.text[found.end() :])[0] * (":" in found[0])
        declines = _DECLINES.search(self.text) or (not self.cites and _UNSAID.search(self.text))
        return re.split("[,;] ", self.text)[0] if declines and not self.is_code else None

    @property
    def only_introduces(self) -> bool:
        return self.text.endswith(":") and not (self.cites or self.inferred or self.is_code)


def statements_in(text: str, *, finished: bool = True) -> list[Statement]:
    """Of a reply that was cut short, the last is left out unless it is whole."""
    reader = _Reader()
    reader.read(SyntaxTreeNode(_MARKDOWN.parse(_CITED_FENCE.sub("\n", clean(text)))))
    whole = finished or (_WHOLE.search(text.rstrip()) and text.count("```") % 2 == 0)
    return reader.statements if whole else reader.statements[:-1]


def answer_first(statements: Sequence[Statement], headings: Collection[str]) -> list[Statement]:
    """The section under one of these headings goes to the top, and loses it."""
    named = (n for n, said in enumerate(statements) if said.block.heading in headings)
    start = next(named, _closing_prose(statements))
    if start is None:
        return list(statements)
    block = statements[start].block
    own = itertools.takewhile(lambda said: said.block == block or not said.block.heading, statements[start:])
    moved = [
        dataclasses.replace(said, block=dataclasses.replace(said.block, heading=None), concludes=True)
        for said in own
    ]
    return [*moved, *statements[:start], *statements[start + len(moved) :]]


def _closing_prose(statements: Sequence[Statement]) -> int | None:
    """With no heading, and after nothing but headed lists, it is the answer of a model that dropped one."""
    start = next((n for n, said in enumerate(statements) if said.block.layout == "prose"), 0)
    if not (start and statements[0].block.heading):
        return None
    first, is_last = statements[start], not any(said.block.heading for said in statements[start:])
    return start if is_last and first.not_found is None and not first.is_code else None


class _Reader:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._block, self._heading = Block(0), ""
        self._in_item = False

    def read(self, parent: SyntaxTreeNode) -> None:
        for node in parent.children:
            if node.type == "heading":
                self._heading = _plain(node.children[0].content)[0]
            elif node.type == "paragraph":
                self._paragraph(node)
            elif node.type == "fence" and node.content.strip():
                cites = self.statements[-1].cites if self.statements else ()
                self._add(Statement(node.content.strip("\n"), cites, is_code=True))
            elif node.type == "table":
                self._table(node)
            elif node.type.endswith("_list"):
                self._list(node)
            else:
                self.read(node)

    def _paragraph(self, node: SyntaxTreeNode) -> None:
        following = node.next_sibling.type if node.next_sibling else ""
        listed = node.parent is not None and node.parent.type == "list_item"
        lines = [line.strip() for line in node.children[0].content.split("\n")]
        for number, line in enumerate(lines):
            text, marks = _plain(line)
            is_label = text.endswith(":") or _BOLD_LINE.fullmatch(line)
            heads = following.endswith("_list") or following == "table" if line == lines[-1] else True
            heads = heads or (not listed and _BOLD_LINE.fullmatch(line) is not None)
            if is_label and heads and not marks and len(text.split()) <= LABEL_WORDS:
                self._heading = "" if _NOT_FOUND.match(text) else text
            elif not text and self.statements and self.statements[-1].is_code and not self._heading:
                cites = tuple(n for _, numbers, _ in marks for n in numbers)
                self.statements[-1] = dataclasses.replace(self.statements[-1], cites=cites)
            else:
                if not (listed or number or self._within_steps(node)):
                    self._begin("prose")
                for statement in sentences_in(line):
                    self._add(statement)

    def _within_steps(self, node: SyntaxTreeNode) -> bool:
        """A model seldom indents what belongs to a step, and the list then goes on below it."""
        later = node.next_sibling if self._block.layout == "steps" else None
        while later and later.type in ("paragraph", "fence"):
            later = later.next_sibling
        return later is not None and bool(later.attrs.get("start"))

    def _list(self, node: SyntaxTreeNode) -> None:
        layout: Layout = "steps" if node.type == "ordered_list" else "bullets"
        nested = node.parent is not None and node.parent.type == "list_item" and not self._heading
        if not (nested or (node.attrs.get("start") and self._block.layout == layout)):
            self._begin(layout)
        for item in node.children:
            self._in_item = self._in_item and nested
            self.read(item)

    def _table(self, node: SyntaxTreeNode) -> None:
        """A cell is checked with its row's and its column's name. It may be cited only at the row's end."""
        rows = [
            [cell.children[0].content for cell in row.children]
            for part in node.children
            for row in part.children
        ]
        self._begin("bullets")
        for row in rows[1:]:
            of_the_row = tuple(n for _, numbers, _ in _plain(" ".join(row))[1] for n in numbers)
            for column, cell in list(zip(rows[0], row, strict=True))[1:]:
                (text, marks), place = _plain(cell), (_plain(row[0])[0], _plain(column)[0])
                if any(map(str.isalnum, text)) and not _NOT_FOUND.match(text):
                    cites = tuple(n for _, numbers, _ in marks for n in numbers) or of_the_row
                    inferred = any(inferred for *_, inferred in marks)
                    self._add(Statement(in_cell(place, text), cites, inferred, cell=place))

    def _begin(self, layout: Layout) -> None:
        self._block = Block(self._block.number + 1, self._heading.rstrip(": ") or None, layout)
        self._heading, self._in_item = "", False

    def _add(self, statement: Statement) -> None:
        if self._heading or (self.statements and self.statements[-1].cell and statement.is_code):
            self._begin("prose")
        self.statements.append(dataclasses.replace(statement, block=self._block, runs_on=self._in_item))
        self._in_item = self._block.layout != "prose" and not statement.cell


def in_cell(place: tuple[str, str], text: str) -> str:
    return f"{', '.join(filter(None, place))}: {text}"


def sentences_in(line: str) -> Iterator[Statement]:
    """One that cites nothing takes the numbers of the next that does, as a place to look first."""
    text, marks = _plain(line)
    lead = _YES_OR_NO.match(text)
    spans = (
        [(0, len(text))] if _NOT_FOUND.match(text) else list(sentence_spans(text, lead.end() if lead else 0))
    )
    for number, (start, end) in enumerate(spans):
        own = [mark for mark in marks if (start < mark[0] or not number) and mark[0] <= end]
        cites = tuple(n for _, numbers, _ in own or [m for m in marks if m[0] > end][:1] for n in numbers)
        if any(map(str.isalnum, text[start:end])):
            said = lead[0].strip() if lead and not number else ""
            yield Statement(text[start:end], cites, any(inferred for *_, inferred in own), lead=said)


def _plain(line: str) -> tuple[str, list[tuple[int, list[int], bool]]]:
    """The words alone; and for each citation its offset in them, its numbers, and whether it is inferred."""
    line = _QUOTED_LABEL.sub(r"\1:", line)
    line = _ATTRIBUTION.sub(r"\1a source ", _SPEAKER.sub("A source ", line))
    line = " ".join(_MARKUP.sub(lambda found: found[1] or found[2] or "", line).split())
    text, marks, at = "", [], 0
    for found in (found for found in _TOKEN.finditer(line) if not found["span"]):
        text, at = text + line[at : found.start()], found.end()
        ranges = (
            list(map(int, re.findall(r"\d+", part)))
            for part in re.findall(r"\d{1,4}(?:[–-]\d{1,4})?", found[0])
        )
        numbers = [
            n for ends in ranges for n in itertools.islice(range(min(ends), max(ends) + 1), LONGEST_RANGE)
        ]
        marks.append((len(text), numbers, bool(found["inferred"])))
    text = text + line[at:]
    return (text.rstrip() if any(map(str.isalnum, text)) else ""), marks

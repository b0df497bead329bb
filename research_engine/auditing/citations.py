"""The sentences of anyone's report, each with what it cites."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from research_engine.auditing.marks import BRACKETED, OURS, SLOT, SLOTS, Marks
from research_engine.auditing.references import References, split_references
from research_engine.retrieval.sentences import split_sentences

_NESTED_BRACKETS = 10  # the parser reads a run of them this many times over
_BLOCKS = MarkdownIt("js-default").disable(["inline", "code"])
_INLINE = MarkdownIt("js-default", {"maxNesting": _NESTED_BRACKETS, "html": True})
_INLINE.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered
_EMBEDDED = re.compile(r"\bdata:\w+/[\w+.;=-]{1,100},(?:[^\s()>\"]+|\([^\s()]*\))*+")  # a picture, mostly
_NAMED_LINK = re.compile(r"\[((?!\^)(?![\d ,;–-]*+\])[^\[\]\n]{1,300})\]\[([\w-]{1,60})\]")
# The parser's time grows by the square of a paragraph's length, so a very long one is cut at a full stop.
_PIECE = re.compile(r".{1,10000}(?:\Z|\.\s)|.{1,10000}", re.S)
_HEADLESS = re.compile(
    r"(?:(?<=\n\n)|\A)\|.*\|$(?!\n\|? ?:?-+:? ?\|)", re.M
)  # as a reader leaves some tables
_SOURCE_COLUMN = re.compile(
    r"\W*(?:(?:source|reference|ref|citation|link|url|quelle)(?:s|n|\(s\))?\W*)+", re.I
)


@dataclass(frozen=True)
class CitedSentence:
    text: str
    targets: tuple[str, ...]  # URLs or paths; a marker such as "[7]" where the report gives no address
    block: int = 0  # the number of its paragraph, item or row
    heading: str = ""


def without_pictures(markdown: str) -> str:
    return _EMBEDDED.sub("#", markdown)


def cited_sentences(markdown: str) -> list[CitedSentence]:
    """Every sentence, cell and code block, in order, including those that cite nothing."""
    reader = _Reader()
    for body, references in split_references(re.sub(f"[{OURS}]", "", without_pictures(markdown))):
        reader.marks = Marks(references, bare=not BRACKETED.search(body))
        body = _HEADLESS.sub(_with_a_header, _with_addresses(body, references))
        reader.read(SyntaxTreeNode(_BLOCKS.parse(body)))
    return reader.sentences


def _with_a_header(row: re.Match[str]) -> str:
    columns = row[0].count("|") - 1
    return f"{'| ' * columns}|\n{'|-' * columns}|\n{row[0]}"


def _with_addresses(body: str, references: References) -> str:
    """The parser would take [1][2] for such a link too."""

    def inline(link: re.Match[str]) -> str:
        address = references.labelled.get(link[2])
        return f"[{link[1]}](<{address}>)" if address else link[0]

    return _NAMED_LINK.sub(inline, re.sub(r"!\[[^\[\]\n]{0,300}\]\[[\w-]{1,60}\]", "", body))


class _Reader:
    def __init__(self) -> None:
        self.sentences: list[CitedSentence] = []
        self.marks, self._block, self._heading = Marks(References(), bare=False), 0, ""

    def read(self, parent: SyntaxTreeNode) -> None:
        for node in parent.children:
            self._block += 1
            if node.type == "heading":
                text = self.marks.prose(_tokens(node))
                self._heading = _plain(text)
                self._add(text * bool(SLOT.search(text)))
            elif node.type == "paragraph" and parent.type == "blockquote":
                self._quotation(node.children[0].content)
            elif node.type == "paragraph":
                self._add(self.marks.prose(_tokens(node)))
            elif node.type == "fence" and (code := " ".join(node.content.split())):
                self.sentences.append(CitedSentence(code, (), self._block, self._heading))
            elif node.type == "table":
                self._table(
                    [
                        [_tokens(cell) for cell in row.children]
                        for part in node.children
                        for row in part.children
                    ]
                )
            else:
                self.read(node)

    def _quotation(self, text: str) -> None:
        """A last line that begins with a dash says whose words they are, and claims nothing."""
        words, _, credit = f"\n{text}".partition("\n— ")
        cited = self.marks.targets_in(self.marks.prose(_parsed(credit)))
        self._add(self.marks.prose(_parsed(words.strip())), fallback=cited)

    def _table(self, rows: Sequence[Sequence[Sequence[Token]]]) -> None:
        """A cell is read with the names of its row and column, and may leave its sources to the row."""
        header = list(map(self.marks.prose, rows[0]))
        sourcing = [at for at, name in enumerate(header) if at and _SOURCE_COLUMN.fullmatch(name)]
        for row in rows[1:]:
            self._block += 1
            cells = [self.marks.prose(cell, cell=True) for cell in row]
            # "Source" may also head what is no citation, such as a river's.
            listed = {at: found for at in sourcing if (found := self.marks.sources(row[at]))}
            stating = [at for at, cell in enumerate(cells) if at not in listed and _says_something(cell)]
            apart = "".join(cell for at, cell in enumerate(cells) if at not in stating[1:])
            of_the_row = (
                *(target for found in listed.values() for target in found),
                *self.marks.targets_in(apart),
            )
            for at in stating[1:] or stating:
                names = [_plain(cells[stating[0]]), _plain(header[at])] if stating[1:] else []
                label = ", ".join(filter(None, names))
                self._add(
                    cells[at], f"{label}: " * bool(label), (*of_the_row, *self.marks.targets_in(header[at]))
                )

    def _add(self, text: str, label: str = "", fallback: tuple[str, ...] = ()) -> None:
        # A citation after the full stop belongs to the sentence before it.
        text = re.sub(f'([.!?]["”]?)({SLOTS})\\.?', r"\2\1", text)
        for sentence in split_sentences(text):
            plain, targets = (
                _plain(sentence),
                self.marks.targets_in(sentence) or tuple(dict.fromkeys(fallback)),
            )
            if not _says_something(plain) and self.sentences:  # sources on a line of their own
                last = self.sentences[-1]
                self.sentences[-1] = dataclasses.replace(
                    last, targets=tuple(dict.fromkeys(last.targets + targets))
                )
            elif _says_something(plain) and (targets or label or not plain.endswith(":")):
                self.sentences.append(CitedSentence(label + plain, targets, self._block, self._heading))


def _tokens(node: SyntaxTreeNode) -> list[Token]:
    return _parsed(node.children[0].content)


def _parsed(text: str) -> list[Token]:
    pieces: Iterator[Any] = (_INLINE.parseInline(piece)[0] for piece in _PIECE.findall(text))
    return [token for piece in pieces for token in piece.children or ()]


def _plain(text: str) -> str:
    return " ".join(re.sub(SLOTS, "", text).split())


def _says_something(text: str) -> bool:
    return any(map(str.isalnum, plain := _plain(text))) and not _SOURCE_COLUMN.fullmatch(plain)

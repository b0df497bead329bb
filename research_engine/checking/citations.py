"""The cited sentences of anyone's Markdown: by inline links, footnotes or numbered references."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from research_engine.retrieval.sentences import split_sentences

LONGEST_RANGE = 100  # in a citation such as [1-4]
_NESTED_BRACKETS = 10  # the parser reads a run of them this many times over
_URL = r"https?://(?:[^\s<>()\[\]\"]|\([^\s<>()]*\))*(?:[^\s<>()\[\]\".,;]|\([^\s<>()]*\))"
_EMBEDDED = re.compile(r"\bdata:\w+/[\w+.;=-]{1,100},(?:[^\s()>\"]+|\([^\s()]*\))*+")  # a picture, mostly
_REFERENCE = re.compile(
    r"^[^\S\n]*(?:[-*] )?(?:\\?\[\^?([\w-]+)\\?\]:?|(\d+)[.)])\s+(.+(?:\n {2,}\S.*)*)", re.M
)
_TARGET = re.compile(
    r"\]\((?:<([^<>]+)>|((?:(?!\]\()[^\s<>])+?))(?: \"[^\"]*\")?\)(?!\))"
    rf"|({_URL})"
    r"|(?<![^\s(<`])((?:[^\s\[\]()<`]|\([^\s\[\]()<`]*\))+\.(?:pdf|txt|md|html?))\b",
    re.I,
)
_LIST_HEADING = re.compile(
    r"^(?:#+ *|\*\*)?(?:\w+ )?(?:sources|references|bibliography|citations|works cited|footnotes|"
    r"quellen)\W*$",
    re.I | re.M,
)
_MARK = re.compile(
    r"\[\^([\w-]+)\]|(?<![a-z_]\w)\[(\d+(?:\s*[,;–-]\s*\d+)*)\]|\[(\d+)\](?=[.,;\[]|$)|【(\d++)[^【】]*】"
)
_BARE_LABEL = re.compile(rf"\[?\^?\d+\]?|source|link|{_URL}", re.I)
_SLOT = re.compile("\ue000(\\d+)\ue001")  # stands for a citation while sentences are split
_SLOTS = "(?<![ ,;])(?:[ ,;]*\\(?\ue000\\d+\ue001\\)?)+"
# The parser's time grows by the square of a paragraph's length, so a very long one is cut at a full stop.
_PIECE = re.compile(r".{1,10000}(?:\Z|\.\s)|.{1,10000}", re.S)

Slots = list[tuple[str, ...]]  # where each citation of a paragraph points


@dataclass(frozen=True)
class CitedSentence:
    text: str
    targets: tuple[str, ...]  # URLs or paths; a marker such as "[7]" where the list has no such entry


def cited_sentences(markdown: str) -> list[CitedSentence]:
    """Every sentence of the prose, in order, including those that cite nothing."""
    body, references = _split_references(_EMBEDDED.sub("#", re.sub("[\ue000\ue001]", "", markdown)))
    return [sentence for tokens in _paragraphs(body) for sentence in _sentences(tokens, references)]


def _paragraphs(markdown: str) -> Iterator[list[Token]]:
    parser, links = MarkdownIt("js-default", {"maxNesting": _NESTED_BRACKETS}), dict[str, Any]()
    blocks = MarkdownIt("js-default").disable("inline").parse(markdown, links)
    for before, block in itertools.pairwise(blocks):
        if block.type == "inline" and before.type not in ("heading_open", "th_open"):
            pieces = (parser.parseInline(piece, links)[0] for piece in _PIECE.findall(block.content))
            yield [token for piece in pieces for token in piece.children or ()]


def _sentences(tokens: list[Token], references: dict[str, str]) -> Iterator[CitedSentence]:
    slots: Slots = []
    text = _MARK.sub(lambda mark: _slot(_targets(mark, references), slots), _flatten(tokens, slots))
    # A citation after the full stop belongs to the sentence before it.
    text = re.sub(f'([.!?]["”]?)({_SLOTS})\\.?', r"\2\1", text)
    for sentence in split_sentences(text):
        cited = dict.fromkeys(target for number in _SLOT.findall(sentence) for target in slots[int(number)])
        plain = " ".join(re.sub(_SLOTS, "", sentence).split())
        if len(plain.split()) > 2 or len(plain) > 12:
            yield CitedSentence(plain, tuple(cited))


def _split_references(markdown: str) -> tuple[str, dict[str, str]]:
    """The prose without its reference list, and where each label points."""
    headings = list(_LIST_HEADING.finditer(markdown))
    list_start = headings[-1].start() if headings else len(markdown)
    references: dict[str, str] = {}

    def take(entry: re.Match[str]) -> str:
        if not (link := _TARGET.search(entry[3])):
            return entry[0]
        # Outside a list of sources, "1. …" is prose unless it is little more than its link.
        ends_with_it = entry[3].rstrip(">.)").endswith(link[0].rstrip(")"))
        if entry[2] and entry.start() < list_start and (headings or not ends_with_it):
            return entry[0]
        references[entry[1] or entry[2]] = next(filter(None, link.groups()))
        return ""

    marked = _REFERENCE.sub(take, markdown)
    for start in list(_LIST_HEADING.finditer(marked))[-1:]:
        following = re.search("^#", marked[start.end() :], re.M)
        marked = marked[: start.start()] + (marked[start.end() + following.start() :] if following else "")
    # Named links such as [text][label] are left for the Markdown parser.
    used = set(re.findall(r"\]\[([\w-]+)(?=\])", marked))
    named = (
        f"\n[{label}]: <{to}>" for label, to in references.items() if label in used and not label.isdigit()
    )
    return f"{marked}\n{''.join(named)}", references


def _slot(targets: Iterable[str], slots: Slots) -> str:
    slots.append(tuple(targets))
    return f"\ue000{len(slots) - 1}\ue001"


def _targets(mark: re.Match[str], references: dict[str, str]) -> Iterator[str]:
    for cited in map(str.strip, re.split("[,;]", next(filter(None, mark.groups())))):
        span = re.fullmatch(r"(\d{1,3})\s*[–-]\s*(\d{1,3})", cited)
        numbers = range(int(span[1]), int(span[2]) + 1) if span else ()
        for label in map(str, numbers) if span and len(numbers) <= LONGEST_RANGE else [cited]:
            yield references.get(label, f"[{label}]")


def _flatten(tokens: list[Token], slots: Slots) -> str:
    """The text, with a slot for each link. A link's words are kept only if they are part of the sentence."""
    parts: list[str] = []
    start, address, ending, aside = 0, "", "", False
    for token in tokens:
        if token.type == "link_open":
            start, address = len(parts), str(token.attrGet("href"))
            aside = ending.endswith(("(", ".", "!", "?", "\ue001", "\ue001,", "\ue001;"))
        elif token.type == "link_close":
            if aside or _BARE_LABEL.fullmatch("".join(parts[start:])):
                del parts[start:]
            if not address.startswith("#"):
                parts.append(ending := _slot([address], slots))
        elif token.type != "image":
            parts.append(" " if token.type.endswith("break") else token.content)
            ending = (ending[-1:] + parts[-1].rstrip()) if parts[-1].strip() else ending
    return re.sub(rf"\(?({_URL})\)?", lambda url: _slot([url[1]], slots), "".join(parts))

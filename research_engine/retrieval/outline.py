"""A source's own structure: its places, and the paragraphs that lead them."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from research_engine import thresholds
from research_engine.records import Document, Passage
from research_engine.retrieval.passages import context, sentences, wording
from research_engine.retrieval.pointers import is_aside, points_elsewhere
from research_engine.retrieval.words import terms

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Place = tuple[Document, tuple[str, ...]]  # a source, and the headings above a stretch of it

_CODE_LINES = 12
_GLIMPSE_CHARS = 340
_SHORT_ITEM_WORDS = 10  # which says little without its lead-in
_NUMBERING = re.compile(r"^(?:(?:Chapter|Section|Part|Appendix) \w+\.|[A-Z]?\d*(?:\.\d+)+\.?|\d+\.)\s+")
_ASIDE = re.compile(r"(?:notes?|tip|important|warning|caution)$", re.I)
_VERSION_NOTE = re.compile(r"(?:(?:New|Changed|Added) in|Deprecated since) version \d")
# A function, class or setting, in a reference.
_ENTRY = re.compile(r"\w\(|[a-z]\.[a-z_]+\.\w|\b[^\W_]*_\w+ \(")
_BACK_MATTER = re.compile(
    r"(?:references|see also|footnotes|external links|further reading|bibliography|contents|"
    r"table of contents|acknowledge?ments)$",
    re.I,
)


def plain_heading(heading: str) -> str:
    return _NUMBERING.sub("", heading)


def place_of(passage: Passage) -> Place:
    return passage.document, passage.headings


def label_of(passage: Passage) -> str:
    return " › ".join(map(plain_heading, context(passage).split(" › ")[_untitled(passage.document) :]))


def is_in_an_entry(passage: Passage) -> bool:
    return any(
        _ENTRY.search(heading) for heading in passage.headings if heading not in passage.document.title
    )


def glimpse(sentence: Passage) -> str:
    """Enough for a judge: the nearest heading and one sentence. It marks down one that is cut short."""
    words = sentence.quote.split()
    words = words if len(words) > _SHORT_ITEM_WORDS and sentence.kind != "row" else wording(sentence).split()
    return f"{label_of(sentence).rpartition(' › ')[2]}: {' '.join(words)[:_GLIMPSE_CHARS]}".lstrip(": ")


def topics_of(passage: Passage) -> list[str]:
    """The headings above a passage that could head a section, outermost first."""
    headings = [plain_heading(h) for h in (passage.document.title, *passage.headings)]
    no_title = headings[0] if _untitled(passage.document) else None
    return list(
        dict.fromkeys(h for h in headings if not (_ENTRY.search(h) or _ASIDE.match(h)) and h != no_title)
    )


def _untitled(document: Document) -> bool:
    """Whether its title is only its file's name, or the words that its text begins with."""
    title = document.title.rstrip(".… ")
    if document.local and "." in title and document.location.endswith(title):
        return True
    return len(title.split()) > 4 and bool(re.search(rf"^{re.escape(title)}.", document.text[:600], re.M))


def words_in(passages: Iterable[Passage]) -> int:
    """Characters count too, for scripts without spaces."""
    return sum(max(len(text.split()), len(text) // 8) for text in map(wording, passages))


def states_something(passage: Passage) -> bool:
    """A report is written from statements: not from code, a caption, a signpost, link text or back matter."""
    text = passage.quote
    ends = text.rstrip('"”’)]')[-1:] in ".!:。！" or passage.kind != "prose" or len(text) > 100
    back = any(_BACK_MATTER.match(plain_heading(heading)) for heading in passage.headings[-2:])
    return (
        passage.kind != "code"
        and ends
        and len(terms(text)) >= 4
        and not (is_aside(text) or back or _VERSION_NOTE.match(text))
        and not (points_elsewhere(text) and all(points_elsewhere(s.quote) for s in sentences(passage)))
    )


def commands_in(paragraph: Passage, following: Sequence[Passage]) -> list[Passage]:
    """The code that a paragraph introduces, with the captions between blocks, such as "On Windows, run:"."""
    found: list[Passage] = []
    for passage in following:
        caption = passage.kind == "prose" and passage.quote.endswith(":") and words_in([passage]) <= 6
        command = passage.kind == "code" and terms(passage.quote) and passage.quote.count("\n") < _CODE_LINES
        if passage.headings != paragraph.headings or not (caption or command):
            break
        found.append(passage)
    while found and found[-1].kind != "code":
        found.pop()
    code = [passage for passage in found if passage.kind == "code"]
    kept = (p for p in found if p.kind == "code" or (len(code) > 1 and len(terms(p.quote)) > 1))
    return [_with_indent(p) if p.kind == "code" and "\n" in p.quote else p for p in kept]


def _with_indent(code: Passage) -> Passage:
    """The first line's, without which the other lines would seem to be nested under it."""
    text = code.document.text
    line = text.rfind("\n", 0, code.start) + 1
    return code if text[line : code.start].strip() else dataclasses.replace(code, start=line)


def definitions_in(paragraph: Passage, following: Sequence[Passage]) -> list[Passage]:
    """If a list of terms follows the paragraph, what is said first of each."""
    depth = len(paragraph.headings) + 1

    def defines(passage: Passage) -> bool:
        return len(passage.headings) >= depth and passage.document.text.endswith("  ", 0, passage.start)

    texts = filter(states_something, itertools.takewhile(defines, following))
    return [first for first, *_ in grouped(texts, lambda p: p.headings[:depth]).values()]


def overview(passages: Sequence[Passage], words: int) -> list[Passage]:
    """The leading paragraphs of a source's first main sections, scored in order. Writers put weight first."""
    sections = main_sections([passage for passage in passages if states_something(passage)])
    chosen: list[Passage] = []
    for number, section in enumerate(sections):
        if (left := words - words_in(chosen)) <= 0:
            break
        share = max(thresholds.SECTION_EVIDENCE_WORDS, left // (len(sections) - number))
        room, leads = min(share, left), []
        for passage in _by_prominence(section):
            if room > 0:
                leads.append(passage)
                room -= words_in([passage])
        chosen += sorted(leads, key=lambda passage: passage.start)
    return [dataclasses.replace(passage, score=5 - n / 100) for n, passage in enumerate(chosen)]


def main_sections(passages: Sequence[Passage]) -> list[list[Passage]]:
    """Parted at the outermost level of headings that gives at least three."""
    for depth in range(1, 4):
        parts = [list(part) for _, part in itertools.groupby(passages, lambda p: p.headings[:depth])]  # noqa: B023
        if len(parts) >= 3:
            return parts
    return [list(passages)] if passages else []


def _by_prominence(section: Sequence[Passage]) -> Iterator[Passage]:
    """The first paragraph of each subsection, then the second of each, and so on."""
    depth = min(len(passage.headings) for passage in section) + 1
    return interleaved(list(part) for _, part in itertools.groupby(section, lambda p: p.headings[:depth]))


def rest_of_a_list(chosen: Sequence[Passage], candidates: Sequence[Passage]) -> list[Passage]:
    """Where most of the sections that a source sets side by side were chosen, the openings of the others."""
    taken, rest = set(map(place_of, chosen)), []
    headed = sorted((p for p in candidates if p.headings), key=lambda p: p.start)
    for family in grouped(headed, lambda p: (p.document, p.headings[:-1])).values():
        sections = grouped(family, place_of)
        left = [section[0] for place, section in sections.items() if place not in taken]
        if len(left) <= min(thresholds.LEFT_SECTIONS, (len(sections) - len(left)) // 3):
            rest += left
    return rest


def grouped(passages: Iterable[Passage], key: Callable[[Passage], K]) -> dict[K, list[Passage]]:
    groups: dict[K, list[Passage]] = {}
    for passage in passages:
        groups.setdefault(key(passage), []).append(passage)
    return groups


def in_order(best_first: Sequence[Passage]) -> list[Passage]:
    """The best source first, and within a source its own order."""
    sources = list(dict.fromkeys(paragraph.document for paragraph in best_first))
    return sorted(best_first, key=lambda paragraph: (sources.index(paragraph.document), paragraph.start))


def interleaved(lists: Iterable[Sequence[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    numbered = (entry for items in lists for entry in enumerate(items))
    return (item for _, item in sorted(numbered, key=lambda entry: entry[0]))

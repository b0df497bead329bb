"""A source's own structure: its main sections, and the sentences that lead them."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from research_engine.records import Passage
from research_engine.retrieval.passages import sentences

T = TypeVar("T")

_NUMBERING = re.compile(r"^(?:(?:Chapter|Section|Part|Appendix) \w+\.|[A-Z]?\d*(?:\.\d+)+\.?|\d+\.)\s+")
_APPARATUS = re.compile(
    r"(?:references|see also|notes?|footnotes|external links|further reading|bibliography|contents|"
    r"table of contents|acknowledge?ments|tip|important|description|warning|caution|examples?|synopsis)$",
    re.I,
)


def plain_heading(heading: str) -> str:
    return _NUMBERING.sub("", heading)


def is_topic(heading: str) -> bool:
    """Not a signature, and not a part that every page has."""
    return "(" not in heading and not _APPARATUS.match(plain_heading(heading))


def sections_by_heading(passages: Sequence[Passage]) -> dict[str, list[Passage]]:
    """The passages under each heading, at any level. A defined term is not a heading."""
    written = _written_headings(passages)
    sections: dict[str, list[Passage]] = {}
    for passage in passages:
        for heading in filter(written.__contains__, passage.headings[1:] or passage.headings):
            sections.setdefault(plain_heading(heading), []).append(passage)
    return sections


def _written_headings(passages: Sequence[Passage]) -> set[str]:
    text = passages[0].document.text if passages else ""
    found = re.findall(r"^ *#{1,6} +(.{1,120})|^(.{1,120})\n[=-]{3,}$", text, re.M)
    return set(filter(is_topic, ((hashed or underlined).rstrip(" #") for hashed, underlined in found)))


def main_sections(passages: Sequence[Passage]) -> dict[str, list[Passage]]:
    """The passages under each heading of the outermost level that has at least three."""
    written = _written_headings(passages)
    for depth in range(3):
        sections: dict[str, list[Passage]] = {}
        for passage in passages:
            if len(passage.headings) > depth and passage.headings[depth] in written:
                sections.setdefault(plain_heading(passage.headings[depth]), []).append(passage)
        if len(sections) >= 3:
            return sections
    return {}


def leading_sentences(section: Sequence[Passage]) -> list[Passage]:
    """The first sentence of each subsection, then of its next paragraph, and so on, scored in order."""
    parts: dict[tuple[str, ...], list[Passage]] = {}
    for passage in section:
        first = sentences(passage)[0]
        if (
            passage.kind in ("prose", "item")
            and len(first.quote.split()) >= 5
            and not first.quote.endswith(":")
        ):
            parts.setdefault(passage.headings, []).append(first)
    return in_order(interleaved(parts.values()))


def interleaved(lists: Iterable[Sequence[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    return (item for row in itertools.zip_longest(*lists) for item in row if item is not None)


def in_order(chosen: Iterable[Passage]) -> list[Passage]:
    """Scored by their place, as relevant sentences are, for a section that no ranking chose."""
    return [dataclasses.replace(s, score=5 - n / 10) for n, s in enumerate(itertools.islice(chosen, 80))]

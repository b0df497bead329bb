"""A source's own structure: what it is, its sections, and the order of its passages."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar
from urllib.parse import urlsplit

from research_engine.core.records import Document, Passage

T = TypeVar("T")

HEADING_CHARS = 200  # what may stand between two passages of one stretch
COVER_CHARS = 2500
_NUMBERING = re.compile(r"^(?:(?:Chapter|Section|Part|Appendix) \w+\.|[A-Z]?\d*(?:\.\d+)+\.?|\d+\.)\s+")
_COMPANY = re.compile(
    r"(?<![\w.])(?:[A-Z][\w&.-]{0,30} ){0,3}[A-Z][\w&.-]{1,30},? "
    r"(?:(?i:Inc|Corp|Ltd)\b\.?|(?i:plc|llc|gmbh)\b|Corporation|CORPORATION|COMPANY)"
)
_DATE = re.compile(r"\b[A-Z][A-Za-z]{2,8} \d\d?, (?:19|20)\d\d\b|\b\d\d? [A-Z][a-z]{2,8} (?:19|20)\d\d\b")


def name_of(document: Document) -> str:
    """Two versions of a file have one title."""
    return re.split(r"[/\\]", document.location)[-1] if document.local else document.title


@functools.lru_cache(maxsize=64)
def introduction(document: Document) -> str:
    """What a source is, whose, and of when. A printed one says "we", and names its company on its cover."""
    cover = document.text[:COVER_CHARS] if len(document.pages) > 1 else ""
    company, dated = _COMPANY.search(cover), _DATE.search(cover)
    whose = company[0] if company else ", ".join(document.authors[:2])
    when = dated[0] if company and dated else document.date or str(document.year or "")
    site = "" if document.local else _site(document.location)
    known = [document.title, f"by {whose}" * bool(whose), when, f"from {site}" * bool(site)]
    return ", ".join(filter(None, known))


def _site(address: str) -> str:
    """The words of its host and first folder. A manual's page may name its product nowhere else."""
    parts = urlsplit(address)
    host = (parts.hostname or "").removeprefix("www.").rpartition(".")[0]
    return " ".join(re.findall("[a-z]{3,}", " ".join([host, *parts.path.split("/")[1:-1][:1]]))[:4])


def plain_heading(heading: str) -> str:
    return _NUMBERING.sub("", heading)


def main_sections(passages: Sequence[Passage]) -> list[list[Passage]]:
    """Parted at the outermost level of headings that gives at least three."""
    for depth in range(1, 4):
        parts = [list(part) for _, part in itertools.groupby(passages, lambda p: p.headings[:depth])]  # noqa: B023
        if len(parts) >= 3:
            return parts
    return [list(passages)] if passages else []


def in_order(best_first: Sequence[Passage]) -> list[Passage]:
    """The best source first, and in it the best unbroken stretch. A small model retells from the top."""
    places = {document: n for n, document in enumerate(dict.fromkeys(p.document for p in best_first))}
    ranks, stretches = {p: n for n, p in enumerate(best_first)}, list[list[Passage]]()
    for passage in sorted(best_first, key=lambda p: (places[p.document], p.start)):
        last = stretches[-1][-1] if stretches else None
        if not last or last.document is not passage.document or passage.start - last.end > HEADING_CHARS:
            stretches.append([])
        stretches[-1].append(passage)
    stretches.sort(key=lambda stretch: (places[stretch[0].document], min(map(ranks.__getitem__, stretch))))
    return list(itertools.chain(*stretches))


def interleaved(lists: Iterable[Sequence[T]]) -> list[T]:
    """The first of each, then the second of each, and so on."""
    numbered = (entry for items in lists for entry in enumerate(items))
    return [item for _, item in sorted(numbered, key=lambda entry: entry[0])]

"""Copies of one text, and which of two sources to prefer."""

import re

from research_engine.core import thresholds
from research_engine.core.addresses import site_of
from research_engine.core.records import Document

_OFFICIAL = re.compile(r"\.(?:gov|edu|int|mil)(?:\.\w\w)?$|\.ac\.\w\w$|\.europa\.eu$|^docs?\.")


def fingerprint(document: Document) -> frozenset[int]:
    """Hashes of the longer sentences, blind to case, spacing and punctuation."""
    pieces = (
        re.sub(r"\W+", "", piece[0]) for piece in re.finditer(r"[^.!?。\n]{20,}", document.text.lower())
    )
    return frozenset(map(hash, pieces))


def works_of(document: Document) -> list[str]:
    """Names under which a paper is known wherever it stands: its DOI, and its title with its first author."""
    if document.local or not (document.authors and (document.doi or document.venue)):
        return []
    title, first = re.findall(r"\w+", document.title.casefold()), document.authors[0].partition(",")[0]
    family = [word for word in first.split() if not re.fullmatch(r"[A-Z.]{1,4}", word)][-1:]
    titled = [f"work:{' '.join([*family, *title]).casefold()}"] * (len(title) > 2)
    return titled + ([f"doi:{document.doi.lower()}"] if document.doi else [])


def are_copies(one: frozenset[int], other: frozenset[int]) -> bool:
    return min(len(one), len(other)) >= 3 and len(one & other) >= thresholds.COPY_SHARE * max(
        len(one), len(other)
    )


def preferred(one: Document, other: Document) -> Document:
    """Of a paper: its full text, then the published one. Else the primary source, the newer, the first."""
    if set(works_of(one)) & set(works_of(other)):
        longest = max(len(one.text), len(other.text))
        return max(
            one,
            other,
            key=lambda d: (2 * len(d.text) > longest, bool(d.venue and d.venue.kind != "preprint")),
        )

    def standing(document: Document, rival: Document) -> tuple[bool, bool, str]:
        site = site_of(document.location)
        credited = bool(site) and site != site_of(rival.location) and site in rival.text
        return credited, document.local or bool(_OFFICIAL.search(site)), document.date or ""

    return other if standing(other, one) > standing(one, other) else one

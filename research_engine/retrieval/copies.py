"""Copies of one text, and which of two sources to prefer."""

import re

from research_engine import thresholds
from research_engine.records import Document
from research_engine.sources.addresses import site_of

_OFFICIAL = re.compile(r"\.(?:gov|edu|int|mil)(?:\.\w\w)?$|\.ac\.\w\w$|\.europa\.eu$|^docs?\.")


def fingerprint(document: Document) -> frozenset[int]:
    """Hashes of the longer sentences, blind to case, spacing and punctuation."""
    pieces = (
        re.sub(r"\W+", "", piece[0]) for piece in re.finditer(r"[^.!?。\n]{20,}", document.text.lower())
    )
    return frozenset(map(hash, pieces))


def are_copies(one: frozenset[int], other: frozenset[int]) -> bool:
    return min(len(one), len(other)) >= 3 and len(one & other) >= thresholds.COPY_SHARE * max(
        len(one), len(other)
    )


def preferred(one: Document, other: Document) -> Document:
    """The primary source, then the newer one, then the first."""

    def standing(document: Document, rival: Document) -> tuple[bool, bool, str]:
        site = site_of(document.location)
        credited = bool(site) and site != site_of(rival.location) and site in rival.text
        return credited, document.local or bool(_OFFICIAL.search(site)), document.date or ""

    return other if standing(other, one) > standing(one, other) else one

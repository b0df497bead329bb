"""Cut a report to the length that was asked for."""

import dataclasses
from collections.abc import Sequence

from research_engine.brief import Wish
from research_engine.draft import Piece

_SLACK = 1.15


def trimmed(pieces: Sequence[Piece], wish: Wish) -> list[Piece]:
    """Closing sentences go, from the longest part first. A number of points makes one list."""
    pieces = list(pieces)
    while _too_long(pieces, wish):
        longest = max(reversed(pieces), key=lambda piece: len(piece.prose) * (not piece.cell))
        if longest.cell or sum(len(piece.prose) for piece in pieces) < 2:
            break
        kept = longest.findings[: longest.findings.index(longest.prose[-1])]
        removed = tuple(finding for finding in longest.findings[len(kept) :] if not finding.published)
        pieces[pieces.index(longest)] = dataclasses.replace(longest, findings=kept + removed)
    sections = [piece for piece in pieces if piece.role == "findings"]
    if not (wish.points and wish.layout == "bullets" and sections):
        return pieces
    findings = tuple(finding for section in sections for finding in section.findings)
    evidence = tuple(paragraph for section in sections for paragraph in section.evidence)
    return [dataclasses.replace(sections[0], heading=None, findings=findings, evidence=evidence)]


def _too_long(pieces: Sequence[Piece], wish: Wish) -> bool:
    words, points = sum(len(p.text.split()) for p in pieces), sum(len(p.prose) for p in pieces)
    return 0 < wish.words * _SLACK < words or 0 < wish.points < points

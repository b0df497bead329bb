"""What a reader returns: light Markdown, described in docs/formats.md, and what the file says of itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from research_engine.core.records import Place, Venue, VenueKind
from research_engine.readers.text import one_line

_PREPRINTS = re.compile(r"rxiv\b|^SSRN|^Research Square|^Preprints", re.I)
# One of the SICI kind holds brackets, as in 49:8<693::AID-ASI4>3.0.CO;2-0, and may end with a #.
_DOI = re.compile(r"\b10\.\d{4,9}/(?:[^\s\"<>]|<[^\s\"<>:]{0,20}:[^\s\"<>]{0,60}>)*[^\s\"<>.,;)\]]")
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    rf"(?:dated?:? )?(?:(?:{_DAY} )?{_MONTH}(?: {_DAY})?,? |\d\d?[./]\d\d?[./])?"
    r"((?:19|20)\d\d)(?:-\d\d-\d\d)?",
    re.I,
)
OPENING_CHARS = 400


@dataclass(frozen=True)
class Extract:
    text: str
    title: str = ""
    pages: tuple[int, ...] = ()
    date: str | None = None
    places: tuple[Place, ...] = ()
    authors: tuple[str, ...] = ()
    year: int | None = None
    doi: str | None = None
    notes: tuple[str, ...] = ()
    venue: Venue | None = None
    full_text: str | None = None


def joined(parts: Iterable[str]) -> tuple[str, tuple[int, ...]]:
    """The parts as one text, and the offset at which each starts."""
    pieces, starts, length = [], [], 0
    for part in parts:
        starts.append(length)
        pieces.append(part)
        length += len(part)
    return "".join(pieces).rstrip() + "\n", tuple(starts)


def placed(parts: Iterable[tuple[str, str]]) -> Extract:
    """From each place's name and text."""
    kept = [(name, text.strip("\n")) for name, text in parts if text.strip()]
    text, starts = joined(f"{text}\n\n" for _, text in kept)
    return Extract(
        text, places=tuple(Place(start, name) for start, (name, _) in zip(starts, kept, strict=True))
    )


def first_heading(text: str) -> str:
    return found[1] if (found := re.match(r"#+ +(.+)", text)) else ""


def doi_in(text: str) -> str | None:
    return found[0] if (found := _DOI.search(text)) else None


def venue_of(
    name: str, volume: str = "", issue: str = "", pages: str = "", *, conference: bool = False
) -> Venue | None:
    kind: VenueKind = "conference" if conference else "journal"
    name, volume, issue, pages = (one_line(text)[:200] for text in (name, volume, issue, pages))
    return (
        Venue(name, "preprint" if _PREPRINTS.search(name) else kind, volume, issue, pages) if name else None
    )


def year_in(text: str) -> int | None:
    return int(found[0]) if (found := re.search(r"(?<!\d)(?:1[5-9]|20)\d\d", text)) else None


def year_heading(text: str) -> int | None:
    """Of a date that stands alone at the top. When a file was made says nothing of when its text appeared."""
    lines = (line.strip("# ") for line in text[:OPENING_CHARS].split("\n")[:-1] if line)
    return next((int(found[1]) for line in lines if (found := _DATE.fullmatch(line))), None)


def authors_in(text: str) -> tuple[str, ...]:
    """One comma may stand within a name ("Curie, Marie"), so commas part only names of several words."""
    names: list[str] = []
    for part in re.split(r";|,? (?:and|&) ", text):
        pieces = [piece.strip() for piece in part.split(",")]
        names += pieces if all(" " in piece for piece in pieces) else [part.strip()]
    return tuple(filter(None, names))

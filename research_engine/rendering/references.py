"""The cited sources for a reference manager: BibTeX, RIS and CSL-JSON."""

import json
import re
import urllib.parse
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.core.addresses import is_url
from research_engine.core.records import Source, Venue
from research_engine.readers.text import one_line
from research_engine.rendering.names import base_name
from research_engine.retrieval.words import fold

_SPELLED = {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX counts braces even when they are escaped
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}
_TYPES = {  # in BibTeX, RIS and CSL; and BibTeX's field for the venue
    "journal": ("article", "JOUR", "article-journal", "journal"),
    "conference": ("inproceedings", "CONF", "paper-conference", "booktitle"),
    "preprint": ("misc", "UNPB", "article", "publisher"),
    "page": ("misc", "ELEC", "webpage", ""),
    "file": ("misc", "GEN", "document", ""),
}
_ORGANISATION = re.compile(
    r"\b(?:and|of|for|the|inc|ltd|gmbh|team|group|staff|press|news|institute|university|organi[sz]ation|agency|"
    r"department|committee|consortium|collaboration|council|association|office|foundation|contributors)\b|\d",
    re.I,
)


@dataclass(frozen=True)
class _Reference:
    source: Source
    types: tuple[str, str, str, str]
    venue: Venue
    names: list[tuple[str, str]]  # family and given; an organisation has only the first
    year: str
    url: str
    file: str

    @property
    def key(self) -> str:
        words = re.findall("[a-z]+", fold(self.names[0][0] if self.names else self.source.title))
        return f"{''.join(words[-1:] if self.names else words[:1]) or 'source'}{self.year}-{self.source.id}"


def _reference(source: Source) -> _Reference:
    url, year = source.location * is_url(source.location), str(source.year or (source.date or "")[:4])
    return _Reference(
        source,
        _TYPES[source.venue.kind if source.venue else "page" if url else "file"],
        source.venue or Venue(""),
        list(map(_name, source.authors)),
        year * year.isdecimal(),
        url,
        "" if url else base_name(source.location),
    )


def _name(author: str) -> tuple[str, str]:
    if author.count(",") == 1 and not _ORGANISATION.search(author):
        family, _, given = author.partition(",")
        return family.strip(), given.strip()
    if "," in author or _ORGANISATION.search(author) or not 1 < len(words := author.split()) < 6:
        return author, ""
    if re.fullmatch("[A-Z]{1,3}", words[-1]):  # PubMed's "Curie M"
        return " ".join(words[:-1]), words[-1]
    # A family name may begin in lower case: van der Waals.
    cut = next((at for at, word in enumerate(words) if at and word.islower()), len(words) - 1)
    return " ".join(words[cut:]), " ".join(words[:cut])


def to_bibtex(sources: Sequence[Source], accessed: str) -> str:
    return "\n".join(_bibtex(_reference(source), accessed) for source in sources)


def _bibtex(entry: _Reference, accessed: str) -> str:
    names = (
        f"{_tex(family)}, {_tex(given)}" if given else f"{{{_tex(family)}}}" for family, given in entry.names
    )
    fields = {
        "title": f"{{{_tex(entry.source.title)}}}",
        "author": " and ".join(names),
        entry.types[3]: _tex(entry.venue.name),
        "year": entry.year,
        "volume": _tex(entry.venue.volume),
        "number": _tex(entry.venue.issue),
        "pages": _tex(re.sub("[-–]+", "--", entry.venue.pages)),
        "doi": _address(entry.source.doi or ""),
        "url": _address(entry.url),
        "urldate": entry.url and accessed,
        "howpublished": _tex(entry.file),
    }
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
    return f"@{entry.types[0]}{{{entry.key},\n{lines}}}\n"


def _tex(text: str) -> str:
    return re.sub(r"[\\{}~^&%$#_]", lambda found: _SPELLED.get(found[0], f"\\{found[0]}"), one_line(text))


def _address(text: str) -> str:
    return urllib.parse.quote(text, safe=":/?&=%#@+,;~()!$*")


def to_ris(sources: Sequence[Source], accessed: str) -> str:
    lines = []
    for entry in map(_reference, sources):
        first, last, *_ = *re.split("[-–]+", entry.venue.pages), ""
        tags = [
            ("TY", entry.types[1]),
            ("TI", entry.source.title),
            *(("AU", ", ".join(filter(None, name))) for name in entry.names),
            ("PB" if entry.venue.kind == "preprint" else "T2", entry.venue.name),
            *zip(
                ("PY", "VL", "IS", "SP", "EP"),
                (entry.year, entry.venue.volume, entry.venue.issue, first, last),
                strict=True,
            ),
            *(("DO", entry.source.doi or ""), ("UR", entry.url), ("N1", entry.file)),
            ("Y2", entry.url and accessed.replace("-", "/")),
        ]
        lines += [*(f"{tag}  - {one_line(value)}" for tag, value in tags if value), "ER  - ", ""]
    return "\r\n".join(lines)


def to_csl(sources: Sequence[Source], accessed: str) -> str:
    items = []
    for entry in map(_reference, sources):
        item = {
            "id": entry.key,
            "type": entry.types[2],
            "title": one_line(entry.source.title),
            "author": [{"family": f, "given": g} if g else {"literal": f} for f, g in entry.names],
            "publisher" if entry.venue.kind == "preprint" else "container-title": entry.venue.name,
            "issued": entry.year and {"date-parts": [[int(entry.year)]]},
            "volume": entry.venue.volume,
            "issue": entry.venue.issue,
            "page": entry.venue.pages,
            "DOI": entry.source.doi,
            "URL": entry.url,
            "note": entry.file,
            "accessed": entry.url and accessed and {"date-parts": [list(map(int, accessed.split("-")))]},
        }
        items.append({name: value for name, value in item.items() if value})
    return json.dumps(items, indent=2, ensure_ascii=False) + "\n"

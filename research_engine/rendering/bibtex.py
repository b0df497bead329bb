"""The cited sources as BibTeX."""

import re
import urllib.parse

from research_engine.records import Result, Source
from research_engine.retrieval.words import fold
from research_engine.sources.addresses import is_url

_SPELLED = {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",  # BibTeX counts braces even when they are escaped
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}


def to_bibtex(result: Result) -> str:
    return "\n".join(_entry(source) for source in result.cited_sources)


def _entry(source: Source) -> str:
    year = str(source.year or (source.date or "")[:4])
    first = re.findall(
        "[a-z]+", fold(source.authors[0].partition(",")[0] if source.authors else source.title)
    )
    name = "".join(first[-1:] if source.authors else first[:1]) or "source"
    fields = {
        "title": f"{{{_text(source.title)}}}",
        "author": " and ".join(
            f"{{{_text(a)}}}" if " and " in a or a.count(",") > 1 else _text(a) for a in source.authors
        ),
        "year": _text(year),
        "doi": _address(source.doi or ""),
        "url": _address(source.location) if is_url(source.location) else "",
        "howpublished": "" if is_url(source.location) else _text(re.split(r"[/\\]", source.location)[-1]),
    }
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
    return f"@misc{{{name}{year * year.isdecimal()}-{source.id},\n{lines}}}\n"


def _text(text: str) -> str:
    return re.sub(r"[\\{}~^&%$#_]", lambda found: _SPELLED.get(found[0], f"\\{found[0]}"), text)


def _address(text: str) -> str:
    return urllib.parse.quote(text, safe=":/?&=%#@+,;~()!$*")

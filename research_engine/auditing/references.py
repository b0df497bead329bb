"""A report's list of sources: where each number, note, or author and year points."""

import re
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field

from research_engine.readers.looks import SUPERSCRIPT

URL = r"https?://(?:[^\s<>()\[\]\"]|\([^\s<>()]*\))*(?:[^\s<>()\[\]\".,;]|\([^\s<>()]*\))"
YEAR = r"(?:(?:1[5-9]|20)\d\d[a-z]?\b|n\.d\.)"
LONGEST_RANGE = 100  # in a citation such as [1-4]
LOWERED = {raised: plain for plain, raised in reversed(SUPERSCRIPT.items())}
AUTHORS_CHARS = 400

_LABELS = r"[\w-]{1,60}(?:, ?\d{1,4}){0,100}"
_ENTRY = re.compile(
    rf"[ \t]{{0,8}}(?:[-*+•] +)?(?:\\?\[\^?(?P<label>{_LABELS})\^?\\?\](?!\(|\[):?"
    r"|\(?(?P<number>\d{1,4})\\?[.)](?= )|(?P<raised>[⁰¹²³⁴-⁹]{1,4}))"
)
_NEXT_ENTRY = re.compile(r"(?<=\S) (?=\[\d{1,4}\] )")  # a PDF's lines may have been joined
_GOES_ON = re.compile(r"  |\t|<?https?:|(?:URL|Link|Available\b[^:]{0,9}):")
_CITES_A_NUMBER = re.compile(r"\S ?\[\^?\d|[.,][⁰¹²³⁴-⁹]")
_CITES = re.compile(r"\((?:\[|Source:)|[\w.] ?\[\^?\d{1,3}\]")
_ITEM = re.compile(r" {0,8}[-*+•] ")
_TARGET = re.compile(
    r"\]\((?:<([^<>]+)>|((?:(?!\]\()[^\s<>])+?))(?: \"[^\"]*\")?\)(?!\))"
    rf"|({URL})|\bdoi: ?(?P<doi>10\.\d{{4,9}}/\S*[^\s.,;])|\barXiv: ?(?P<arxiv>\d{{4}}\.\d{{4,5}})"
    r"|(?<![^\s(<`])((?:[^\s\[\]()<`]|\([^\s\[\]()<`]*\))+\.(?:pdf|txt|md|html?|docx|xlsx|pptx|csv))\b",
    re.I,
)
_RESOLVERS = {"doi": "https://doi.org/", "arxiv": "https://arxiv.org/abs/"}
_LIST_HEADING = re.compile(
    r"(?:#+ *)?[*_]*+(?:[\w.]+ )?(?:sources|references|bibliography|citations|works cited|footnotes|endnotes|"
    r"literature cited|quellen|literatur(?:verzeichnis)?)\W*",
    re.I,
)
_DATED = re.compile(rf"(?<![\w/.-])({YEAR})")
_NAME = re.compile(r"[^\W\d_][\w'’-]+")
_NO_NAME = {"et", "al", "and", "und"}

Work = tuple[list[str], str | None]  # its authors' names, and its address


@dataclass
class References:
    labelled: MutableMapping[str, str | None] = field(default_factory=dict)  # None: it gives no address
    dated: dict[str, list[Work]] = field(default_factory=dict)  # by year
    _last: str | None = None

    def by_labels(self, labels: str) -> Iterator[str]:
        """As in "1, 3-5". One that leads nowhere is given back in brackets."""
        for cited in map(str.strip, re.split("[,;]", labels.translate(LOWERED))):
            span = re.fullmatch(r"(\d{1,3})\s*[–-]\s*(\d{1,3})", cited)
            numbers = range(int(span[1]), int(span[2]) + 1) if span else ()
            for label in map(str, numbers) if span and len(numbers) <= LONGEST_RANGE else [cited]:
                yield self.labelled.get(label) or f"[{label}]"

    def by_author(self, authors: str, year: str) -> list[str]:
        """All that fit, since a report may not tell two works of one year apart."""
        names, entries = _names(authors), self.dated.get(year, ())
        fitting = [entry for entry in entries if names and set(names) <= set(entry[0])]
        first = [entry for entry in fitting if entry[0][0] == names[0]]
        return [target or f"[{authors}, {year}]" for _, target in first or fitting]

    def add(self, entry: str) -> None:
        marker = _ENTRY.match(entry)
        rest = entry[marker.end() if marker else 0 :][:AUTHORS_CHARS]
        self._last = self._last if rest.lstrip(" *_").startswith("Ibid") else _target(entry)
        for label in "".join(filter(None, marker.groups())).split(",") if marker else ():
            self.labelled[label.strip().translate(LOWERED)] = self._last
        if dated := _DATED.search(rest):
            names = _names(rest[: dated.start()])
            initials = "".join(name[0] for name in names if name not in ("of", "for", "the"))  # as in WHO
            self.dated.setdefault(dated[1], []).append(([*names, initials], self._last))


def split_references(markdown: str) -> list[tuple[str, References]]:
    """The prose before each list of sources, with that list. The answers of a thread each count from 1."""
    parts, sections = [(list[str](), References())], list(_sections(markdown))
    numbered = not any(is_a_list for is_a_list, _ in sections) and bool(_CITES_A_NUMBER.search(markdown))
    for is_a_list, lines in sections:
        references = parts[-1][1]
        if is_a_list:
            lines = [part for line in lines[1:] for part in _NEXT_ENTRY.split(line)]
            parts.append(([], References()))
        for entry in _entries(lines, listed=is_a_list):
            if _ENTRY.match(entry) or _is_a_source(entry) if is_a_list else _stands_alone(entry, numbered):
                references.add(entry)
            else:
                parts[-1][0].append(entry)
    labelled = {label: target for _, own in parts for label, target in own.labelled.items()}
    dated: dict[str, list[Work]] = {}
    for year, works in (entry for _, own in parts for entry in own.dated.items()):
        dated.setdefault(year, []).extend(works)
    return [("\n".join(prose), References(ChainMap(own.labelled, labelled), dated)) for prose, own in parts]


def _sections(markdown: str) -> Iterator[tuple[bool, list[str]]]:
    """Each with whether it is a list of sources. One on "Energy sources" lists none."""
    sections: list[list[str]] = [[""]]
    for line in markdown.split("\n"):
        heading, under_way = sections[-1][0], any(sections[-1][-2:]) and len(sections[-1]) > 2
        is_a_subheading = _is_list_heading(heading) and 0 < _level(heading) < _level(line)
        if _is_list_heading(line) or (_level(line) and not is_a_subheading) or (under_way and line == "---"):
            sections.append([])
        sections[-1].append(line)
    for lines in sections:
        entries = [entry for entry in _entries(lines[1:], listed=True) if entry.strip() and not _level(entry)]
        listed = sum(map(_is_a_source, entries)) if _is_list_heading(lines[0]) else 0
        yield 2 * listed >= len(entries) and listed > 0, lines


def _is_a_source(entry: str) -> bool:
    """It has a label, ends with its address, or has a year as a bibliography does. It cites nothing."""
    marker = _ENTRY.match(entry)
    rest = entry[marker.end() if marker else 0 :]
    if marker and (marker["label"] or _target(entry)):
        return True
    is_dated = re.search(rf"[.,] \(?{YEAR}[).,]|^[^.]{{1,60}} \({YEAR}\)\.", rest[:AUTHORS_CHARS])
    return bool(is_dated or _ends_with_address(entry)) and not _CITES.search(rest)


def _is_list_heading(line: str) -> bool:
    return len(line) < 80 and bool(_LIST_HEADING.fullmatch(line))


def _level(line: str) -> int:
    return len(found[1]) if (found := re.match("(#{1,6}) ", line)) else 0


def _entries(lines: list[str], *, listed: bool) -> Iterator[str]:
    """One goes on over indented lines and those that give its address; in a list, until it has that."""
    entry, is_open = list[str](), False
    for line in lines:
        is_new = _ENTRY.match(line) or _ITEM.match(line) or not line.strip()
        if entry and (is_new or not (is_open or _GOES_ON.match(line))):
            yield "\n".join(entry)
            entry = []
        is_open = listed and (is_open if entry else bool(_ENTRY.match(line))) and not _target(line)
        entry.append(line)
    yield "\n".join(entry)


def _stands_alone(entry: str, numbered: bool) -> bool:
    """Outside a list of sources, "1. …" is prose unless numbers are cited and it ends with its link."""
    if not (marker := _ENTRY.match(entry)):
        return False
    if marker["number"]:
        return numbered and _ends_with_address(entry) and not _CITES.search(entry, marker.end())
    return marker[0].endswith(":") or _target(entry) is not None


def _ends_with_address(entry: str) -> bool:
    *_, last = None, *_TARGET.finditer(entry)
    return last is not None and not entry[last.end() :].strip(">.)`* \n")


def _target(entry: str) -> str | None:
    """A link goes before an address that may have been wrapped, and that before a file's name."""
    found = min(_TARGET.finditer(entry), key=lambda found: max(2, found.lastindex or 0), default=None)
    return found and _RESOLVERS.get(found.lastgroup or "", "") + found[found.lastindex or 0]


def _names(text: str) -> list[str]:
    return [name for name in _NAME.findall(text.casefold()) if name not in _NO_NAME]

"""The numbers that Word puts before paragraphs. The file holds only the rules for them."""

import functools
import re
from typing import Any

from research_engine.readers.elements import attribute, number
from research_engine.readers.looks import numeral

_NUMERALS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
LEVELS = 9  # of a list in Word
LABEL_CHARS = 255


def setting(node: Any, path: str) -> str | None:
    """A switch that states no value is on."""
    found = None if node is None else node.find("/".join(f"{{*}}{step}" for step in path.split("/")))
    return None if found is None else attribute(found, "val", "1")


class Numbers:
    def __init__(self, numbering: Any) -> None:
        self._lists = {attribute(node, "numId"): node for node in numbering.iterfind("{*}num")}
        self._rules = {
            attribute(node, "abstractNumId"): node for node in numbering.iterfind("{*}abstractNum")
        }
        styled = {setting(rule, "styleLink"): rule for rule in self._rules.values()}
        for key, rule in self._rules.items():
            if link := setting(rule, "numStyleLink"):
                self._rules[key] = styled.get(link, rule)
        self._counts: dict[Any, dict[int, int]] = {}  # lists with one rule count on from each other
        self._restarted: set[tuple[str, int]] = set()
        self._setting, self._levels = functools.cache(setting), functools.cache(_by_level)

    def next(self, list_id: str, depth: int | None, style: str | None) -> str:
        """The label of the list's next paragraph. A bullet has none."""
        listing, stated = self._lists.get(list_id), self._setting
        if (rule := self._rules.get(stated(listing, "abstractNumId") or "")) is None:
            return ""
        overrides = self._levels(listing, "{*}lvlOverride")
        levels = self._levels(rule, "{*}lvl") | self._levels(listing, "{*}lvlOverride/{*}lvl")
        if depth is None:
            depth = next((n for n, level in levels.items() if style and stated(level, "pStyle") == style), 0)
        counts, depth = self._counts.setdefault(rule, {}), max(0, min(depth, LEVELS - 1))
        for above in range(depth):
            counts.setdefault(above, int(stated(levels.get(above), "start") or 1))
        counts[depth] = counts[depth] + 1 if depth in counts else int(stated(levels.get(depth), "start") or 1)
        start = stated(overrides.get(depth), "startOverride")
        if start and (list_id, depth) not in self._restarted:
            self._restarted.add((list_id, depth))
            counts[depth] = int(start)
        for below in [n for n in counts if n > depth and stated(levels.get(n), "lvlRestart") != "0"]:
            del counts[below]
        if stated(level := levels.get(depth), "numFmt") == "bullet":
            return ""

        def written(place: re.Match[str]) -> str:
            kind = "" if stated(level, "isLgl") else stated(levels.get(int(place[1]) - 1), "numFmt") or ""
            text = numeral(counts.get(int(place[1]) - 1, 1), _NUMERALS.get(kind, "1"))
            return "" if kind == "none" else text.zfill(2) if kind == "decimalZero" else text

        return re.sub(r"%(\d)", written, (stated(level, "lvlText") or "")[:LABEL_CHARS])


def _by_level(node: Any, path: str) -> dict[int, Any]:
    return {level: rule for rule in node.iterfind(path) if 0 <= (level := number(rule, "ilvl", 0)) < LEVELS}

"""Refuse HTML that the standard's algorithm would parse in time by the square of its length."""

import re
from collections import defaultdict

from research_engine.core.errors import UnreadableError

MOST_OPEN = 5000  # elements; each tag may look through all of them
MOST_ATTRIBUTES = 5000  # of a tag; each is compared with those before it
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*+)([^<>]*+)", re.I | re.S
)
_EMPTY = set("area base br col embed hr img input link meta param source track wbr".split())
# The next of its kind ends one of these, unless it stands in a box of its own.
_END_IMPLIED = set("p li dt dd tr td th tbody option optgroup a rt rp".split())
_BOXES = set("ul ol dl table".split())
_ENDS_A_PARAGRAPH = _BOXES | set("div section article aside blockquote center".split())


def check_nesting(markup: str) -> None:
    """By a rough model of the parser. What gets past it meets the reader's time limit."""
    elements = _Open()
    for _, closing, name, attributes in (tag.groups("") for tag in _TAG.finditer(markup)):
        name = name.lower()
        if len(attributes) > MOST_ATTRIBUTES and _count(attributes) > MOST_ATTRIBUTES:
            raise UnreadableError(f"a tag has more than {MOST_ATTRIBUTES:,} attributes; save it as text")
        if closing:
            elements.close(name)
        elif name in _ENDS_A_PARAGRAPH or (name and name not in _EMPTY and not attributes.endswith("/")):
            elements.open(name)


class _Open:
    def __init__(self) -> None:
        self._names: list[str] = []
        self._places: dict[str, list[int]] = defaultdict(list)  # in that list, by name
        self._boxes: list[int] = []

    def open(self, name: str) -> None:
        ended = "p" if name in _ENDS_A_PARAGRAPH else name
        if ended in _END_IMPLIED and self._places[ended][-1:] > self._boxes[-1:]:
            self.close(ended)
        self._places[name].append(place := len(self._names))
        self._boxes += [place] * (name in _BOXES)
        self._names.append(name)
        if place >= MOST_OPEN:
            raise UnreadableError(
                f"more than {MOST_OPEN:,} of its elements are nested or never closed; save it as text"
            )

    def close(self, name: str) -> None:
        """With all that it holds."""
        for place in self._places[name][-1:]:
            while len(self._names) > place:
                self._places[ended := self._names.pop()].pop()
                if ended in _BOXES:
                    self._boxes.pop()


def _count(attributes: str) -> int:
    return len(re.sub("\"[^\"]*\"?|'[^']*'?", " ", attributes).split())

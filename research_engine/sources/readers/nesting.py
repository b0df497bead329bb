"""Refuse HTML that the standard's algorithm would parse in time by the square of its length."""

import re
from collections import defaultdict

from research_engine.errors import UnreadableError

MOST_OPEN = 5000  # elements; each tag may look through all of them
MOST_ATTRIBUTES = 5000  # of a tag; each is compared with those before it
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*+)([^<>]*+)", re.I | re.S
)
_EMPTY = set("area base br col embed hr img input link meta param source track wbr".split())
# The next of its kind ends one of these, unless it stands in a box of its own.
_END_IMPLIED = set("p li dt dd tr td th tbody option optgroup a rt rp".split())
_BOXES = set("div section article aside blockquote center ul ol dl table".split())


def check_nesting(markup: str) -> None:
    """By a rough model of the parser. What gets past it meets the reader's time limit."""
    names: list[str] = []  # of the open elements
    places: dict[str, list[int]] = defaultdict(list)  # among those, by name; "" for the boxes
    for _, closing, name, attributes in (tag.groups("") for tag in _TAG.finditer(markup)):
        name = name.lower()
        if len(attributes) > MOST_ATTRIBUTES and _count(attributes) > MOST_ATTRIBUTES:
            raise UnreadableError(f"a tag has more than {MOST_ATTRIBUTES:,} attributes; save it as text")
        if not name or name in _EMPTY or (attributes.endswith("/") and name not in _BOXES):
            continue
        if (own := places[name]) and (closing or (name in _END_IMPLIED and own[-1:] > places[""][-1:])):
            for _ in range(len(names) - own[-1]):
                places[ended := names.pop()].pop()
                if ended in _BOXES:
                    places[""].pop()
        if not closing:
            own.append(len(names))
            places[""] += own[-1:] * (name in _BOXES)
            names.append(name)
            if len(names) > MOST_OPEN:
                raise UnreadableError(
                    f"more than {MOST_OPEN:,} of its elements are nested or never closed; save it as text"
                )


def _count(attributes: str) -> int:
    return len(re.sub("\"[^\"]*\"?|'[^']*'?", " ", attributes).split())

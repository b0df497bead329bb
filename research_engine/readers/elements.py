"""Elements of an lxml tree: their names and attributes in any namespace, and their removal."""

from collections.abc import Container, Sequence
from typing import Any


def name_of(node: Any) -> str:
    return str(node.tag).rpartition("}")[2].rpartition(":")[2]


def attribute(node: Any, name: str, default: str = "") -> str:
    return next((node.get(key) for key in node.attrib if key.rpartition("}")[2] == name), default)


def number(node: Any, name: str, default: int = 1) -> int:
    return int(attribute(node, name) or default)


def drop_all(nodes: Sequence[Any], parting: Container[Any] = ()) -> None:
    """The text after each stays. One by one, each would copy all the text that those before it left.

    One that is `parting` keeps two figures apart, as the hidden plus sign in a mixed fraction does.
    """
    gone = set(nodes)
    for parent in dict.fromkeys(node.getparent() for node in reversed(nodes)):
        if parent is None:
            continue
        texts: dict[Any, list[str]] = {(kept := parent): [parent.text or ""]}
        for child in list(parent):
            if child not in gone:
                kept = child
                continue
            pieces, tail = texts.get(kept) or texts.setdefault(kept, [kept.tail or ""]), child.tail or ""
            digits_meet = pieces[-1][-1:].isdigit() and (not tail or tail[0].isdigit())
            pieces += filter(None, [" " * (digits_meet and kept is parent and child in parting), tail])
            parent.remove(child)
        for kept, pieces in texts.items():
            setattr(kept, "text" if kept is parent else "tail", "".join(pieces) or None)

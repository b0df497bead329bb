"""The words beside a tick box say nothing unless it is ticked."""

import re

from research_engine.checking.qualifiers import is_negated
from research_engine.core.records import Passage
from research_engine.retrieval.passages import wording
from research_engine.retrieval.words import overlap, terms

_EMPTY = r"☐(?: \(not ticked\))?|[□◻❏❑🞎🞏]|\[ \]"
_BOX = re.compile(rf"({_EMPTY}|[☒☑🗹🗷⌧]|\[[xX]\])")
_ANSWERS = {"yes": False, "true": False, "no": True, "false": True}  # whether each denies its question
NEAR_CHARS = 600


def unticked(claim: str, passage: Passage) -> str | None:
    """Why the passage does not back the claim, if the claim says what stands at an empty box."""
    before, *rest = _BOX.split(_line_of(passage))
    if not rest or passage.kind == "code":
        return None
    boxes, question, labels = rest[::2], before, rest[1::2]
    if not re.search(r"\w", labels[-1]):  # each box follows its words
        cut = max(map(before.rstrip(" :").rfind, "?;:")) + 1 if boxes[1:] else 0
        question, first = before[:cut], before[cut:]
        labels = [first, *labels[:-1]]
    empty = [label for box, label in zip(boxes, labels, strict=True) if re.fullmatch(_EMPTY, box)]
    ticked = terms(" ".join(label for label in labels if label not in empty))
    for label in (label.strip(" ;:,/") for label in empty):
        denies = _ANSWERS.get(label.lower().strip("."))
        said = label if denies is None else question
        if is_negated(claim) == (is_negated(said) != bool(denies)) and _says(claim, said, ticked):
            return f"the box at “{label[:80]}” is not ticked"
    return None


def _says(claim: str, words: str, ticked: frozenset[str]) -> bool:
    own, claimed = terms(words) - ticked, terms(claim)
    return overlap(own, claimed) >= 0.5 or overlap(claimed, own) > 0.5


def _line_of(passage: Passage) -> str:
    """A box may stand before an earlier sentence of the same item."""
    if passage.kind == "row":
        return wording(passage)
    text = passage.document.text
    before = text[max(0, passage.start - NEAR_CHARS) : passage.start].rpartition("\n")[2]
    after = text[passage.end : passage.end + NEAR_CHARS].partition("\n")[0]
    return " ".join(f"{before}{passage.quote}{after}".split())

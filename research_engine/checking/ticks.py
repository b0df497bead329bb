"""The words beside a tick box say nothing unless it is ticked."""

import re

from research_engine.checking.qualifiers import is_negated
from research_engine.core.records import Passage
from research_engine.retrieval.passages import wording
from research_engine.retrieval.rows import cells_of
from research_engine.retrieval.words import overlap, terms

# A square after the last full stop ends a proof, and brackets that touch a word declare an array.
_EMPTY = r"☐(?: \(not ticked\))?|[◻❏❑🞎🞏]|□(?!(?<=\. □)$)|(?<!\w)\[ \]"
_BOX = re.compile(rf"({_EMPTY}|[☒☑🗹🗷⌧]|\[[xX]\])")
_ANSWERS = {"yes": False, "true": False, "no": True, "false": True}  # whether each denies its question
_ANSWER = rf"(?:{'|'.join(_ANSWERS)})\b"
_BEFORE_AN_ANSWER = re.compile(
    rf"\n[\s-]{{0,9}}(?={_BOX.pattern} ?{_ANSWER}(?! ?\w)|{_ANSWER} ?{_BOX.pattern})", re.I
)
NEAR_CHARS = 600


def unticked(claim: str, passage: Passage) -> str | None:
    """Why the passage does not back the claim, if the claim says what stands at an empty box."""
    before, *rest = _BOX.split(_line_of(passage))
    if not rest or passage.kind == "code":
        return None
    boxes, question, labels = rest[::2], before, rest[1::2]
    in_a_column = passage.kind == "row" and before.endswith(": ") and labels[0][:1] in ";"
    yes_then_no = re.search(r"\byes\W*$", before, re.I) and labels[0].strip(" ;:,/").lower() == "no"
    if in_a_column and not boxes[1:]:  # a claim that joins two other cells does not rest on the box
        used = [cell for cell in cells_of(passage.quote) if overlap(terms(cell), terms(claim)) >= 0.5]
        used = [cell for cell in used if not _BOX.search(cell)]
        labels = [before.rpartition(";")[2] + ("" if used[1:] else "".join(used))]
    elif in_a_column or yes_then_no or not re.search(r"\w", labels[-1]):  # each box follows its words
        cut = max(map(before.rstrip(" :").rfind, "?;:")) + 1 if boxes[1:] else 0
        question, first = before[:cut], before[cut:]
        labels = [first, *labels[:-1]]
    empty = [label for box, label in zip(boxes, labels, strict=True) if re.fullmatch(_EMPTY, box)]
    alike = (label for label in labels if is_negated(label) == is_negated(claim))
    ticked = terms(" ".join(label for label in alike if label not in empty))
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
    """A box may stand before an earlier sentence of the same item, and an answer below its question."""
    if passage.kind == "row":
        return wording(passage)
    start = min(passage.start, NEAR_CHARS)
    end = start + passage.end - passage.start
    text = passage.document.text[passage.start - start : passage.end + NEAR_CHARS]
    text = _BEFORE_AN_ANSWER.sub(lambda gap: " " * len(gap[0]), text)
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    return " ".join(f"{before}{text[start:end]}{after}".split())

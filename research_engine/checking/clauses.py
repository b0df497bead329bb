"""Split a compound sentence into statements that can be checked alone."""

import re

from research_engine.retrieval.words import terms

_VERB = (
    r"(?:is|are|was|were|has|have|had|can|will|does|did|became|won|led|made|wrote|took|"
    r"[a-z]{2,}(?<!e)(?<!hundr)ed)\b"
)
_JOINT = re.compile(
    rf";\s+|,\s+(?:and|but|while|whereas|so)\s+(?=(?:\S+\s+){{0,5}}{_VERB})|"
    rf"(?<!\s)\s+(?:and|but)\s+(?={_VERB})"
    r"|,\s+(?=(?:which|who|where)\b)|(?<!ing),\s+(?=[a-z]{3,}ing (?!and |or ))|(?:,|(?<!\s))\s+(?=because\b)"
)
_SUBJECT = re.compile(rf"(.*?\S)\s+{_VERB}")
_DEPENDENT = re.compile(r"(?:which|who|where|because|[a-z]+ing)\b")
_ANNOUNCES = re.compile(r"\b(?:follow(?:ing|s)|these|(?:includ\w+|are|is|as|by|to|of|for)\.$)", re.I)
_CONDITION = re.compile(r"(?:If|When|Unless|Although|While|Either|Neither)\b")


def clauses(sentence: str) -> list[str]:
    """The independent clauses, as sentences. A trailing dependent clause is left out."""
    joints = [j for j in _JOINT.finditer(sentence) if _is_outside_brackets(sentence, j.start())]
    colon = sentence.find(": ")
    if colon > 0 and _is_outside_brackets(sentence, colon) and any(j.start() > colon for j in joints):
        lead = f"{sentence[:colon]}."  # what follows is a list, whose items are no statements
        return [] if _ANNOUNCES.search(lead) else clauses(lead) or [lead]
    if not joints or _CONDITION.match(sentence):
        return []
    starts, ends = [0, *(j.end() for j in joints)], [*(j.start() for j in joints), len(sentence)]
    parts = [sentence[start:end].rstrip(". ") for start, end in zip(starts, ends, strict=True)]
    subject = _SUBJECT.match(parts[0])
    if subject is None or len(terms(parts[0])) < 2:
        return []
    whole = [parts[0]]
    for part in parts[1:]:
        if _DEPENDENT.match(part):
            break
        part = re.sub(r"^(?:he|she|it|they) ", "", part)
        whole.append(
            f"{subject[1]} {part}" if re.match(rf"(?:also )?{_VERB}", part) else part[:1].upper() + part[1:]
        )
    return [f"{clause}." for clause in whole]


def _is_outside_brackets(sentence: str, position: int) -> bool:
    return sentence.count("(", 0, position) == sentence.count(")", 0, position)

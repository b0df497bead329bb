"""Sentences that only send their reader elsewhere in a source. In a report they lead nowhere."""

import re

_PART = r"(?:(?:Table|Section|Chapter|Figure|Fig\.|Appendix|Example|Listing) [A-Z]?\d[\d.]*+)"
_ASIDE = re.compile(rf" ?[(\[](?:[Ss]ee |refer to )?(?:also )?{_PART}[^)\]]{{0,600}}+[)\]]")
_POINTS = re.compile(
    r"^\W*(?:(?:For|To) [^,]+,? )?(?:[Pp]lease )?(?i:see|refer to) "
    r"|^(?:This|The following) (?:sections?|chapter|article) "
    rf"|^{_PART}|\b(?:described|documented|discussed|detailed|listed|shown|found|given|appears?) in {_PART}"
)
_POINTS_AHEAD = re.compile(r"\b(?:these|this|follow(?:s|ing)|[Ee]xample)\b")


def without_references(text: str) -> str:
    """Without a bracket such as "(see Table 2)"."""
    return _ASIDE.sub("", text)


def points_elsewhere(sentence: str) -> bool:
    return bool(_POINTS.search(without_references(sentence)))


def is_aside(sentence: str) -> bool:
    return sentence.startswith("(") and sentence.endswith(")")


def points_ahead(sentence: str) -> bool:
    """Whether it announces a list or an example, and says little without it."""
    return sentence.endswith(":") and bool(_POINTS_AHEAD.search(sentence))

"""What every verified text has in common: quotations, and sentences that are held back."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine.core.records import Finding, Passage
from research_engine.retrieval.passages import wording
from research_engine.retrieval.words import tokens

_INDENT = re.compile(r"\n([ \t]{1,80})\Z")


def quotation(passage: Passage) -> Finding:
    if passage.kind == "code":  # with its first line's indent, so that its lines stay aligned
        indent = _INDENT.search(passage.document.text[max(0, passage.start - 200) : passage.start])
        passage = dataclasses.replace(passage, start=passage.start - len(indent[1] if indent else ""))
    text = wording(passage) if passage.kind == "row" else " ".join(passage.quote.split())
    return Finding(text, "quoted", 1.0, (passage,))


def withheld(finding: Finding, reason: str) -> Finding:
    """A sentence can be backed and still be of no use, or mislead, where it would stand."""
    return dataclasses.replace(finding, published=False, reason=reason) if finding.published else finding


def repeats(finding: Finding, earlier: Sequence[Finding]) -> bool:
    """Whether a published one has all its words. One other word may turn a sentence round."""
    words = set(tokens(finding.text))
    return any(other.published and words.issubset(tokens(other.text)) for other in earlier)

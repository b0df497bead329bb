"""Text that matches many queries and states nothing: word lists and reference lists."""

import re

from research_engine.core.records import Document, Passage
from research_engine.readers.text import REFERENCES
from research_engine.retrieval.language import COMMON_WORDS

_LITTLE_WORDS = frozenset().union(*COMMON_WORDS.values())
_CITATION = re.compile(r"\b(?:19|20)\d\d[a-z]?\b|\bdoi\b|https?://|\bet al\b|\bpp\. ", re.I)
_SAMPLE = 20_000


def is_word_list(document: Document) -> bool:
    """Long, with hardly a sentence's end, and neither a table, code, nor speech without punctuation."""
    middle = max(0, (len(document.text) - _SAMPLE) // 2)
    sample = document.text[middle : middle + _SAMPLE]
    if len(sample) < _SAMPLE or len(re.findall(r"[.!?]\s|[。।|:=(]", sample)) > 20:
        return False
    words = sample.lower().split()
    return sum(word in _LITTLE_WORDS for word in words) < 0.25 * len(words)


def is_reference(passage: Passage) -> bool:
    """A manual may have a section on references too, so the passage must also look like a citation."""
    return any(map(REFERENCES.fullmatch, passage.headings[-2:])) and bool(_CITATION.search(passage.quote))

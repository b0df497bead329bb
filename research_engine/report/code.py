"""Commands and examples come from the source, unchanged. The writer never retypes them."""

from collections.abc import Sequence

from research_engine.checking.findings import quotation
from research_engine.records import Finding, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.words import terms

CODE_LINES = 12
_GAP_CHARS = 24  # a fence and blank lines


def with_code(
    findings: Sequence[Finding],
    paragraphs: Sequence[Passage],
    index: Index,
    most: int,
    said: Sequence[Finding],
) -> list[Finding]:
    """A paragraph's code follows the sentence from that paragraph which is most about it."""
    shown = {passage for finding in said for passage in finding.evidence}
    after: dict[Passage, Finding] = {}
    for paragraph in paragraphs:
        own = sentences(paragraph)
        citing = [f for f in findings if f.published and not set(f.evidence).isdisjoint(own)]
        for code in index.passages_near(paragraph) if citing else ():
            introduced = code.kind == "code" and 0 < code.start - paragraph.end < _GAP_CHARS
            if introduced and terms(code.quote) and code.quote.count("\n") < CODE_LINES and code not in shown:
                about = terms(f"{own[-1].quote} {code.quote}")
                after[code] = max(reversed(citing), key=lambda f: len(terms(f.text) & about))
    blocks = list(after.items())[:most]
    return [
        entry
        for finding in findings
        for entry in (finding, *(quotation(code) for code, place in blocks if place is finding))
    ]

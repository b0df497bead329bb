"""Commands and examples come from the source, unchanged. The writer never retypes them."""

from collections.abc import Sequence

from research_engine.checking.findings import quotation
from research_engine.records import Finding, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.words import terms


def with_code(
    findings: Sequence[Finding],
    paragraphs: Sequence[Passage],
    index: Index,
    most: int,
    said: Sequence[Finding],
) -> list[Finding]:
    """A paragraph's code follows the sentence from that paragraph which is most about it."""
    shown = {passage for finding in said for passage in finding.evidence}
    after: dict[Finding, list[Passage]] = {}
    for paragraph in paragraphs:
        own = sentences(paragraph)
        citing = [f for f in findings if f.published and not set(f.evidence).isdisjoint(own)]
        code = index.commands_after(paragraph)
        if citing and code and shown.isdisjoint(code) and len(after) < most:
            shown.update(code)
            about = terms(f"{own[-1].quote} {code[-1].quote}")
            after.setdefault(max(reversed(citing), key=lambda f: len(terms(f.text) & about)), []).extend(code)
    return [entry for finding in findings for entry in (finding, *map(quotation, after.get(finding, ())))]

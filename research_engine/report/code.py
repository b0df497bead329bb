"""Commands and examples come from the source, unchanged. The writer never retypes them."""

from collections.abc import Sequence

from research_engine.checking.findings import quotation
from research_engine.records import Finding, Layout, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.words import terms

CODE_BLOCKS = {"steps": 4, "prose": 2, "bullets": 0}  # sentences of one section that code may follow


def with_code(
    findings: Sequence[Finding],
    paragraphs: Sequence[Passage],
    index: Index,
    layout: Layout,
    said: Sequence[Finding],
) -> list[Finding]:
    """A paragraph's code follows the sentence from that paragraph which is most about it. Where none
    says what it is for, the source's own introduction is quoted with it."""
    shown = {passage for finding in said for passage in finding.evidence}
    after: dict[Finding, list[Passage]] = {}
    for paragraph in paragraphs:
        own = sentences(paragraph)
        citing = [f for f in findings if f.published and not set(f.evidence).isdisjoint(own)]
        code = index.commands_after(paragraph)
        if citing and code and shown.isdisjoint(code) and len(after) < CODE_BLOCKS[layout]:
            shown.update(code)
            if layout == "prose" and _introduces(own[-1]) and all(own[-1] not in f.evidence for f in citing):
                after.setdefault(citing[-1], []).extend([own[-1], *code])
                continue
            about = terms(f"{own[-1].quote} {code[-1].quote}")
            after.setdefault(max(reversed(citing), key=lambda f: len(terms(f.text) & about)), []).extend(code)
    return [entry for finding in findings for entry in (finding, *map(quotation, after.get(finding, ())))]


def _introduces(sentence: Passage) -> bool:
    text = sentence.quote
    return text.endswith(":") and len(terms(text)) >= 3 and not leans_back(text)

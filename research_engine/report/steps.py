"""Which of a section's sentences are steps. A small model cannot say, so the source's own usage decides."""

import dataclasses
import itertools
import re

from research_engine.draft import Piece
from research_engine.retrieval.language import detect
from research_engine.retrieval.words import terms

_VERB = re.compile(r"\b(?:to|can|must|should|first|then) ([a-z]+)\b(?<!ing)(?<!ion)(?<![^s]s)")
_CLAUSE_OPENING = re.compile(
    r"(?:^|, |\b(?:must|should) )(?:(?:\w+ly|[Ff]irst|[Tt]hen|[Aa]lso),? )?([A-Za-z]+) "
)


def laid_out(section: Piece) -> Piece:
    """Background is not numbered as if it were something to do."""
    if section.layout != "steps" or detect(section.text) != "en":
        return section
    sources = {paragraph.document for paragraph in section.evidence}
    verbs = {verb[1] for source in sources for verb in _VERB.finditer(source.text)}
    steps = [
        any(word.lower() in verbs and terms(word) for f in step for word in _CLAUSE_OPENING.findall(f.text))
        for step in (list(findings) for _, findings in itertools.groupby(section.prose, section.source_of))
    ]
    return section if 2 * sum(steps) >= len(steps) else dataclasses.replace(section, layout="prose")

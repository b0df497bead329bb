"""Check: the verdict on each statement, against what it cites."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from research_engine.checking.checker import Checker, covering
from research_engine.checking.exact import figures_beyond, novelty
from research_engine.checking.findings import quotation
from research_engine.core.records import Finding, Passage
from research_engine.flow.evidence import Evidence
from research_engine.flow.statements import Statement

_LABELLED = re.compile(r"[^.:`]{1,60}: ((?!It\b|They\b)[A-Z]\S*(?: \S+){5,})")  # "Speed: Oak wears…"
_COMMENT = re.compile(r"(?:^|\s)(?:#|--|//) .*")


def check(statement: Statement, evidence: Evidence, checker: Checker, asked: str) -> Finding:
    """`asked` is the asker's own words, whose names and figures advice may use."""
    finding = _code(statement, evidence) if statement.is_code else _prose(statement, evidence, checker, asked)
    lead = "" if finding.calculation else statement.lead
    return dataclasses.replace(finding, lead=lead, runs_on=statement.runs_on, cell=statement.cell)


def _prose(statement: Statement, evidence: Evidence, checker: Checker, asked: str) -> Finding:
    """Where the model reports a calculation, code's own sentence stands, with its working."""
    text, calculation = statement.text, evidence.calculation
    if calculation and 0 in statement.cites:
        return calculation
    cited, beside = evidence.cited(statement.cites), evidence.beside(statement.cites)
    finding = checker.check_cited(text, cited, beside, evidence.sentences)
    if not (finding.published or statement.cell) and (labelled := _LABELLED.fullmatch(text)):
        bare = checker.check_cited(labelled[1], cited, beside, evidence.sentences)
        finding = bare if bare.published else finding
    if finding.published:
        return finding
    if calculation and figures_beyond(text, [asked]) and not novelty(text, [calculation.text, asked]):
        return calculation
    if not statement.inferred:
        return finding
    advice = checker.check_advice(text, tuple(cited), asked)
    if advice.verdict == "unsupported" and cited:  # it may name what another sentence names
        return checker.check_advice(
            text, tuple(dict.fromkeys([*cited, *covering(text, evidence.sentences)])), asked
        )
    return advice


def _code(statement: Statement, evidence: Evidence) -> Finding:
    """What is published is the source's own text, from the block's first line to its last."""
    lines = ["".join(line.split()) for line in _COMMENT.sub("", statement.text).splitlines() if line.strip()]
    near = [*evidence.cited(statement.cites), *evidence.beside(statement.cites)]
    for passage in [*near, *sorted(_joined(evidence.passages), key=lambda p: p.kind != "code")]:
        if lines and (found := _holding(lines, passage)):
            return quotation(found)
    return Finding(statement.text, "unsupported", 0.0, published=False, reason="no source has this code")


def _joined(passages: Sequence[Passage]) -> list[Passage]:
    """A long block of code is shown in pieces."""
    joined = list(passages[:1])
    for last, passage in itertools.pairwise(passages):
        touches = (
            last.document is passage.document and not last.document.text[last.end : passage.start].strip()
        )
        if touches and last.kind == passage.kind == "code" and last.end <= passage.start:
            joined[-1] = dataclasses.replace(joined[-1], end=passage.end)
        else:
            joined.append(passage)
    return joined


def _holding(lines: Sequence[str], passage: Passage) -> Passage | None:
    text, spans, at = passage.document.text, [], passage.start
    for line in lines:
        spelled = r"\s*".join(map(re.escape, line))
        if not (found := re.compile(rf"(?<![\w-]){spelled}(?![\w-])").search(text, at, passage.end)):
            return None
        spans.append(found.span())
        at = found.end()
    start = spans[0][0]
    if passage.kind == "code":  # whole lines, since a command cut short is another command
        start = text.rfind("\n", 0, start) + 1
        at = min(passage.end, end if (end := text.find("\n", at)) >= 0 else len(text))
    elif spans[1:]:
        return None
    return dataclasses.replace(passage, start=start, end=at, kind="code")

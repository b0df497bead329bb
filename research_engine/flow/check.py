"""Check: the verdict on each statement, against what it cites."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from research_engine.checking.checker import Checker
from research_engine.checking.exact import figures_beyond, novelty
from research_engine.checking.findings import quotation
from research_engine.core.records import Finding, Passage
from research_engine.flow.evidence import Evidence
from research_engine.flow.statements import Statement
from research_engine.tables.formula import FORMULA, computed

_LABELLED = re.compile(r"[^.:`]{1,60}: ((?!It\b|They\b)[A-Z]\S*(?: \S+){5,})")  # "Speed: Oak wears…"
_LINE = re.compile(".+")
_PLACEHOLDER = re.compile(r"<[\w-]{1,40}>")
_PROMPT = re.compile(r"^\s*(?:[$%#]|>>>|\w+=?[>#]) ")
_COMMENT = re.compile(r"\s(?:#|//) .*|^\s*(?:--|//) .*")  # a line that begins with # may be root's


def check(
    statement: Statement, evidence: Evidence, checker: Checker, asked: str, language: str = "en"
) -> Finding:
    if statement.is_code:
        finding = _code(statement, evidence)
    elif FORMULA.search(statement.text):
        finding = computed(
            statement.text, evidence.cited(statement.cites), evidence.sentences, asked, language
        )
    else:
        finding = _prose(statement, evidence, checker, asked)
    lead = "" if finding.calculation else statement.lead
    return dataclasses.replace(finding, lead=lead, runs_on=statement.runs_on, cell=statement.cell)


def cited_code(
    statement: Statement, finding: Finding, draft: Sequence[Statement], evidence: Evidence
) -> Statement | None:
    """A model may give a command by its number alone, as in "Run the command [7]". It may also miscount."""
    cited = evidence.cited(statement.cites)
    if (
        [p.kind for p in cited] != ["code"]
        or "\n" in cited[0].quote
        or statement.cell
        or "`" in statement.text
    ):
        return None
    is_on_it = finding.published and not {*cited, *evidence.beside(statement.cites)}.isdisjoint(
        finding.evidence
    )
    if not is_on_it or any(said.is_code and said.block == statement.block for said in draft):
        return None
    runs_on = statement.block.layout != "prose"
    return Statement(cited[0].quote, statement.cites, is_code=True, block=statement.block, runs_on=runs_on)


def _prose(statement: Statement, evidence: Evidence, checker: Checker, asked: str) -> Finding:
    """Where the model reports a calculation, code's own sentence stands, with its working."""
    text, calculation = statement.text, evidence.calculation
    if calculation and 0 in statement.cites:
        return calculation
    cited, beside = evidence.cited(statement.cites), evidence.beside(statement.cites)
    # Among enough sentences, some hold the words of any conclusion, and would be published as its quotes.
    elsewhere = () if statement.inferred and cited else evidence.sentences
    finding = checker.check_cited(text, cited, beside, elsewhere)
    if not (finding.published or statement.cell) and (labelled := _LABELLED.fullmatch(text)):
        bare = checker.check_cited(labelled[1], cited, beside, elsewhere)
        finding = bare if bare.published else finding
    if statement.inferred and finding.verdict == "supported":  # its writer says that no source states it
        return dataclasses.replace(finding, verdict="inferred")
    if finding.published or not calculation:
        return finding
    reports_it = figures_beyond(text, [asked]) and not novelty(text, [calculation.text, asked])
    return calculation if reports_it else finding


def _code(statement: Statement, evidence: Evidence) -> Finding:
    """What is published is the source's own text, from the block's first line to its last.

    A line that begins with # is root's command, or else the writer's own comment."""
    said = statement.text.splitlines()
    near = [*evidence.cited(statement.cites), *evidence.beside(statement.cites)]
    passages = [*near, *sorted(_joined(evidence.passages), key=lambda p: p.kind != "code")]
    uncommented = [line for line in said if not _is_comment(line)]
    readings = dict.fromkeys(tuple(filter(None, map(_bare, own))) for own in (said, uncommented))
    for lines, passage in itertools.product(filter(None, readings), passages):
        if found := _holding(lines, passage):
            return quotation(found)
    for passage in near:  # a long line is shown in pieces
        if passage.kind == "code" and passage.quote == statement.text:
            return quotation(passage)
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
    """Whole lines of code, or one command that prose names. A command cut short is another command."""
    if passage.kind != "code":
        spelled = r"\s*".join(map(re.escape, lines[0].replace(" ", "")))
        named = re.compile(rf"(?<![^\s`\"'“(]){spelled}(?=[`\"'”)]*[.,;:]?(?:\s|$))")
        found = None if lines[1:] else named.search(passage.document.text, passage.start, passage.end)
        return found and dataclasses.replace(passage, start=found.start(), end=found.end(), kind="code")
    text = passage.document.text
    own = list(_LINE.finditer(text, text.rfind("\n", 0, passage.start) + 1, passage.end))
    own = [line for line in own if _COMMENT.sub("", line[0]).strip()]
    # A comment may be left out, and so may what a command prints.
    prompted = any(line[0].lstrip().startswith("$ ") for line in own)
    own = [
        line
        for line in own
        if not _is_aside(line[0].lstrip(), prompted) or any(_stands_for(said, line[0]) for said in lines)
    ]
    for first in range(len(own) - len(lines) + 1):
        run = own[first : first + len(lines)]
        if all(_stands_for(said, line[0]) for line, said in zip(run, lines, strict=True)):
            return dataclasses.replace(passage, start=run[0].start(), end=run[-1].end())
    return None


def _stands_for(said: str, line: str) -> bool:
    """A model puts a <placeholder> where the source's example has a value. An option is no value."""
    ours, theirs = (text.rstrip(";").split() for text in (said, _bare(line)))
    return "".join(ours) == "".join(theirs) or (
        len(ours) == len(theirs)
        and all(
            word == other or (at and _PLACEHOLDER.fullmatch(word) and not other.startswith("-"))
            for at, (word, other) in enumerate(zip(ours, theirs, strict=True))
        )
    )


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("# ")


def _is_aside(line: str, prompted: bool) -> bool:
    return not line.startswith("$ ") if prompted else _is_comment(line)


def _bare(line: str) -> str:
    return " ".join(_COMMENT.sub("", _PROMPT.sub("", line)).split())

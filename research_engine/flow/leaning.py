"""What leans on a removed statement goes with it, since it would be read as leaning on another."""

import dataclasses
from collections.abc import Sequence

from research_engine.checking.findings import quotation, withheld
from research_engine.core.records import Passage
from research_engine.flow.statements import Statement
from research_engine.flow.verdicts import Checked
from research_engine.retrieval.sentences import leans_back


def standing(checked: Sequence[Checked]) -> list[Checked]:
    """Code that has lost its introduction may bring its source's own."""
    said = [statement for statement, _ in checked]
    findings, entries = [finding for _, finding in checked], list[Checked]()
    for n, statement in enumerate(said):
        finding, other = findings[n], _leaned_on(said, n)
        if finding.published and other is not None and not findings[other].published:
            if statement.is_code and (code := finding.evidence[0]).lead_in:
                intro = quotation(Passage(code.document, *code.lead_in, headings=code.headings))
                intro = dataclasses.replace(intro, runs_on=findings[other].runs_on)
                entries.append((Statement(intro.text, block=statement.block), intro))
            else:
                finding = withheld(finding, "it leans on a sentence that was removed")
        elif n and not findings[n - 1].published:  # it may now begin its item of a list
            finding = dataclasses.replace(finding, runs_on=finding.runs_on and findings[n - 1].runs_on)
        findings[n] = finding
        entries.append((statement, finding))
    return entries


def _leaned_on(said: Sequence[Statement], n: int) -> int | None:
    """The place of the statement without which this one cannot be understood."""
    own = said[n]
    if own.only_introduces and said[n + 1 :] and said[n + 1].is_code:
        return n + 1
    first = next(at for at, statement in enumerate(said) if statement.block == own.block)
    earlier = [at for at in range(first, n) if not said[at].only_introduces]
    if earlier and not own.cell and (own.is_code or leans_back(own.text)):
        return earlier[-1]
    # Without its introduction, a list would pass for more of the list before it.
    before, intro = said[first - 2 : first] if first > 1 else (None, None)
    if before and intro and intro.text.endswith(":") and not (intro.block.heading or own.block.heading):
        return first - 1 if "prose" not in (before.block.layout, own.block.layout) else None
    return None

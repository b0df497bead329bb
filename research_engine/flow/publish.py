"""From checked sentences to the pieces that a reader gets. The model's own structure stays."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

from research_engine.checking.exact import novelty
from research_engine.checking.findings import quotation, repeats, withheld
from research_engine.core import thresholds
from research_engine.core.records import Finding, Layout, Passage, Role
from research_engine.flow.draft import Piece
from research_engine.flow.leaning import standing
from research_engine.flow.write import Answer
from research_engine.retrieval.outline import plain_heading
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import overlap, terms

LEAST_FACTS = 3  # from which a draft is judged as a whole
QUOTED_SECTIONS = 2


def opening_of(answer: Answer) -> Finding | None:
    """The sentence that was written to answer the question."""
    return next((f for said, f in answer.checked if f.published or not said.only_introduces), None)


def holds(answer: Answer) -> bool:
    """Whether most of its facts passed. If not, the model has misread the sources, and its advice is void."""
    facts = [f for said, f in answer.checked if f.verdict != "inferred" and not said.only_introduces]
    return len(facts) < LEAST_FACTS or 2 * sum(finding.published for finding in facts) >= len(facts)


def opens_well(answer: Answer) -> bool:
    """True also where nothing was claimed."""
    opening = opening_of(answer)
    return opening is None or (opening.published and (opening.verdict != "inferred" or holds(answer)))


def pieces_of(answer: Answer, opens: bool, earlier: Sequence[Finding], allow_unverified: bool) -> list[Piece]:
    """With `opens`, it is the answer to the message. Nothing else may repeat an `earlier` finding."""
    if not (holds(answer) or allow_unverified or answer.declines):
        return _in_the_sources_words(answer, opens, earlier)
    task, pieces, said_before = answer.task, list[Piece](), [] if opens else list(earlier)
    role: Role = "answer" if opens else "findings"
    heading, checked = task.heading, answer.checked if allow_unverified else standing(answer.checked)
    for block, group in itertools.groupby(checked, lambda entry: entry[0].block):
        findings, entries = list[Finding](), list(group)
        for statement, finding in entries:
            if statement.only_introduces and not finding.published:
                continue
            if allow_unverified:
                findings.append(dataclasses.replace(finding, published=True))
            elif not finding.published and opens and finding is opening_of(answer) and not answer.missing:
                findings += [finding, *map(quotation, _on_the_same_point(finding))]
            elif not finding.published and finding.cell:
                said = (quotation(p) for p in _on_the_same_point(finding) if p.kind in ("prose", "item"))
                findings += [finding, *(dataclasses.replace(quote, cell=finding.cell) for quote in said)]
            elif (
                (block.layout == "steps" and entries[1:])
                or finding.cell
                or finding.is_code
                or not (finding.published and repeats(finding, said_before))
            ):
                findings.append(finding)
            said_before += findings[-1:]
        if any(piece.published for piece in pieces) or not (opens or task.heading):
            heading = _under(task.heading, own) if (own := _sound(block.heading, answer)) else heading
            role = "findings" if heading else role
        pieces.append(Piece(task.question, role, heading, block.layout, tuple(findings)))
        heading = None if pieces[-1].published else heading
    return pieces


def _in_the_sources_words(answer: Answer, opens: bool, earlier: Sequence[Finding]) -> list[Piece]:
    """Scraps of a failed draft would mislead. Its opening may stand, above the sections that it drew on."""
    question, opening = answer.task.question, opening_of(answer) if opens and opens_well(answer) else None
    findings = tuple(
        f if f is opening else withheld(f, "most of the draft failed") for _, f in answer.checked
    )
    pieces = [Piece(question, "answer" if opens else "findings", findings=findings)]
    near = (quote for f in findings for quote in f.evidence[:1] if _on_the_same_point(f))
    used = {(quote.document, quote.headings) for finding in earlier for quote in finding.evidence}
    drawn_on = Counter(place for quote in near if (place := (quote.document, quote.headings)) not in used)
    for (document, headings), _ in drawn_on.most_common(QUOTED_SECTIONS):
        own, section = plain_heading("".join(headings[-1:]) or document.title), answer.task.heading
        heading: str | None = _under(section, own) if pieces[1:] else section or own
        for passage in (
            p for p in answer.evidence.passages if (p.document, p.headings) == (document, headings)
        ):
            layout: Layout = "bullets" if passage.kind in ("item", "row") else "prose"
            pieces.append(Piece(question, "findings", heading, layout, (quotation(passage),)))
            heading = None
    return pieces


def _under(section: str | None, heading: str) -> str:
    """A report has one level of headings."""
    return f"{section} › {heading}" if section else heading


def _on_the_same_point(failed: Finding) -> list[Passage]:
    """The source's own sentence, if it is about the same thing. It has the detail right."""
    words = terms(failed.text)
    return [p for p in failed.evidence[:1] if overlap(words, terms(with_context(p))) >= thresholds.SAME_POINT]


def _sound(heading: str | None, answer: Answer) -> str | None:
    """A heading is not checked as a claim, so it may bring no figure of its own."""
    known = [answer.task.message, *map(with_context, answer.evidence.passages)]
    return None if not heading or novelty(heading.lower(), known) else heading.replace("`", "")[:120]

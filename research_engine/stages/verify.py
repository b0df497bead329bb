"""Check each drafted sentence, and repair one that fails so that the reader still gets the fact."""

import dataclasses
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.checking.checker import Checker, Rigour
from research_engine.checking.clauses import clauses
from research_engine.records import FAILED, Finding, Passage
from research_engine.retrieval.pack import leans_back, same_words
from research_engine.retrieval.passages import with_context, wording
from research_engine.retrieval.words import overlap, terms
from research_engine.stages.draft import declines, without_connective
from research_engine.stages.questions import wants_a_fact
from research_engine.stages.run import Part, Run
from research_engine.threads import in_thread


async def verify(run: Run, part: Part, elsewhere: Sequence[Finding], *, quote: bool = True) -> list[Finding]:
    """A finding for each sentence of the draft, published or not, followed by its repair.

    Nothing that `elsewhere` already says is published again.
    """
    findings: list[Finding] = []
    quote = quote and not part.follows_up  # a critic's afterthought is not worth a quotation
    before = None  # the drafted sentence before this one, if the reader will see it
    for drafted in part.draft:
        if declines(drafted) and not any(declines(passage.quote) for passage in part.pack):
            continue
        sentence = drafted if before else without_connective(drafted)
        outcome = await in_thread(_check_and_repair, run.models.checker, part, sentence, before, quote)
        before = None
        for finding in outcome:
            if finding.verdict in FAILED and run.settings.allow_unverified:
                finding = dataclasses.replace(finding, published=True)
            if not (finding.published and repeats(finding, [*elsewhere, *findings])):
                findings.append(finding)
                before = finding if finding.published and finding.verdict != "quoted" else None
                message = f"{finding.verdict}: {finding.text}"
                run.events.emit("verify", "verdict", message, verdict=finding.verdict, reason=finding.reason)
    if quote and part.role == "findings" and part.draft and not any(f.published for f in findings):
        relevant = (
            quotation(s) for s in part.pack if s.score >= thresholds.CONFIDENT and not leans_back(s.quote)
        )
        findings += [finding for finding in relevant if not repeats(finding, elsewhere)][:2]
    return findings


def announce(run: Run, part: Part) -> None:
    """Show a verified section at once. Its sources have no numbers yet, and a revision may replace it."""
    if part.published and not part.cell:
        claims = [
            {
                "text": f.text,
                "verdict": f.verdict,
                "quotes": [[p.document.title, p.quote] for p in f.evidence],
            }
            for f in part.published
        ]
        message = f"Verified: {part.heading or part.question}"
        run.events.emit(
            "verify", "section", message, question=part.question, heading=part.heading, claims=claims
        )


def quotation(passage: Passage) -> Finding:
    text = wording(passage) if passage.kind == "row" else " ".join(passage.quote.split())
    return Finding(text, "quoted", 1.0, (passage,))


def repeats(finding: Finding, earlier: Sequence[Finding]) -> bool:
    """Whether it says what a published finding says, in the same words or from the same evidence."""
    words, evidence = terms(finding.text), set(finding.evidence)
    for other in earlier:
        if other.published and (other.verdict in FAILED) == (finding.verdict in FAILED):
            same_facts = (
                finding.verdict == "quoted" or overlap(words, terms(other.text)) >= thresholds.SAME_POINT
            )
            if same_words(words, terms(other.text)) or (
                same_facts and evidence and evidence <= set(other.evidence)
            ):
                return True
    return False


def _check_and_repair(
    checker: Checker, part: Part, sentence: str, before: Finding | None, quote: bool
) -> list[Finding]:
    rigour: Rigour = "answer" if part.role == "answer" else "report"
    finding = checker.infer(sentence, part.pack) or checker.check(sentence, part.pack, rigour)
    if finding.verdict not in FAILED:
        finding = _withheld(finding, part, before) or finding
        if finding.published:
            return [finding]
    asked = terms(part.question)
    # Trimming would cut off the very reason that was asked for.
    trimmable = not (part.role == "answer" and part.question.lower().startswith("why"))
    pieces = (checker.check(clause, part.pack, rigour) for clause in clauses(sentence) if trimmable)
    kept = [
        p
        for p in pieces
        if p.verdict not in FAILED and terms(p.text) - asked and not _withheld(p, part, before)
    ]
    marked = terms(part.mark.words) & terms(sentence) - asked if part.mark else frozenset()
    if marked:  # the clause with the answer goes first, and the others are no answer without it
        kept.sort(key=lambda p: -overlap(marked, terms(p.text)))
        kept = kept if kept and overlap(marked, terms(kept[0].text)) >= 0.5 else []
    best = _best_quote(part, terms(sentence) - asked) if quote and not kept else None
    return [finding, *kept, *([quotation(best)] if best else [])]


def _withheld(finding: Finding, part: Part, before: Finding | None) -> Finding | None:
    """A sentence can be backed and still be of no use, or mislead, where it would stand."""
    reason = None
    if terms(finding.text) <= terms(part.question) and wants_a_fact(part.question):
        reason = None if " or " in part.question else "it only repeats the question"
    elif part.role == "answer" and finding.verdict == "supported" and not _in_own_words(finding, part):
        reason = "its answer is put in words that the source does not use"
    elif leans_back(finding.text) and part.role != "answer":
        # Its pronoun will be read as the subject of the sentence before, so both must be about one place.
        places = {(p.document, p.headings) for p in before.evidence} if before else set()
        if places.isdisjoint((p.document, p.headings) for p in finding.evidence):
            reason = "it refers to something that the report does not name"
    return dataclasses.replace(finding, published=False, reason=reason) if reason else None


def _in_own_words(finding: Finding, part: Part) -> bool:
    """An answer mostly restates its question, which can carry a few loose words past the checker."""
    point = terms(finding.text) - terms(part.question)
    backing = terms(" ".join(map(with_context, finding.evidence)))
    return not point or overlap(point, backing) >= thresholds.ANSWER_OVERLAP


def _best_quote(part: Part, point: frozenset[str]) -> Passage | None:
    """What a sentence adds to the question is its point; a quote must hold at least half of that."""
    asked = terms(part.question)
    holders = [
        passage
        for passage in part.pack
        if passage.kind != "code"
        and overlap(point, terms(wording(passage))) >= 0.5
        and (part.role == "answer" or (passage.score >= 0 and not leans_back(passage.quote)))
    ]
    if part.mark and (marked := terms(part.mark.words) & point):  # the writer and the spotter agree
        agreed = [p for p in part.pack if p.kind != "code" and marked <= terms(wording(p))]
        holders = [p for p in agreed if p == part.mark.sentence] or agreed or holders
    return max(
        holders,
        key=lambda p: overlap(point, terms(wording(p))) + overlap(asked, terms(with_context(p))),
        default=None,
    )

"""Check each drafted sentence. One that fails is rewritten once, then quoted if the quote stands alone."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.checking.clauses import clauses, without_setting
from research_engine.checking.findings import admitted, quotation, withheld
from research_engine.checking.prose import report_claims, without_connective
from research_engine.checking.stitching import relates_places
from research_engine.draft import Piece
from research_engine.inference.chat import Call
from research_engine.records import FAILED, Finding, Passage
from research_engine.report.code import with_code
from research_engine.report.headings import source_headings
from research_engine.report.steps import laid_out
from research_engine.retrieval.outline import label_of, place_of, states_something
from research_engine.retrieval.pack import leans_back, neighbours
from research_engine.retrieval.passages import sentences, with_context, wording
from research_engine.retrieval.words import overlap, terms
from research_engine.services import Services
from research_engine.threads import in_thread

QUOTATION_WORDS = 45
REPAIR_TOKENS = 120
_OF_ITS_AUTHORS = re.compile(r"\b(?:[Ww]e|[Oo]ur)\b")  # whom the report does not name
_SENTENCE_END = re.compile(r"[.!。！।][\"”’')]*$")


async def verify(piece: Piece, earlier: Sequence[Piece], services: Services) -> Piece:
    """With a finding for each sentence, published or not. Nothing that `earlier` says is published again."""
    evidence = [sentence for paragraph in piece.evidence for sentence in sentences(paragraph)]
    said = [finding for other in earlier for finding in other.published]
    findings: list[Finding] = []
    before = None  # the sentence drafted before this one or its repair, if the reader will see it
    for drafted in piece.written:
        sentence = drafted if before else without_connective(drafted)
        outcome = [await _check(sentence, evidence, before, piece, services)]
        if not outcome[0].published:
            outcome += await _repair(outcome[0], evidence, [*said, *findings], piece, services)
        kept = admitted(outcome, [*said, *findings], services.events, services.settings.allow_unverified)
        before = outcome[-1] if outcome[-1].published and outcome[-1] in kept else None
        findings += kept
    if piece.role == "findings":
        findings = with_code(findings, piece.evidence, services.collector.index, piece.layout, said)
    used = {other.heading for other in earlier}
    fresh = (heading for heading in source_headings(piece) if heading not in used)
    heading = next(fresh, None) if piece.heading and piece.heading in used else piece.heading
    return await in_thread(laid_out, dataclasses.replace(piece, findings=tuple(findings), heading=heading))


async def _check(
    sentence: str, evidence: Sequence[Passage], before: Finding | None, piece: Piece, services: Services
) -> Finding:
    checker, writer = services.checker, services.writer
    opens = piece.role in ("summary", "conclusion")
    finding = await in_thread(checker.check, sentence, evidence)
    bare = without_setting(sentence, writer.request.question, finding.evidence)
    if finding.verdict in FAILED and bare != sentence:
        return await _check(bare, evidence, before, piece, services)
    if opens and finding.verdict == "supported" and relates_places(sentence, finding.evidence):
        return withheld(finding, "it relates things that its sources say apart")
    if opens and len(sentence.split()) > thresholds.LONG_SENTENCE:
        return withheld(finding, "it is too long to open a report")
    if not (piece.cell or _SENTENCE_END.search(sentence)):
        return withheld(finding, "it is not a sentence")
    # A pronoun will be read as the subject of the sentence before, so both must be about one place.
    places = set(map(place_of, before.evidence)) if before else set()
    if leans_back(sentence) and places.isdisjoint(map(place_of, finding.evidence)):
        return withheld(finding, "it refers to something that the report does not name")
    return finding


async def _repair(
    failed: Finding, evidence: Sequence[Passage], said: Sequence[Finding], piece: Piece, services: Services
) -> list[Finding]:
    """Its true clauses cost nothing, so they are tried before the writer is asked again."""
    checked = [await _check(clause, evidence, None, piece, services) for clause in clauses(failed.text)]
    if kept := [clause for clause in checked if clause.published and len(terms(clause.text)) > 3]:
        return kept
    quote = _best_quote(failed.text, evidence)
    cited = {passage for finding in said if finding.published for passage in finding.evidence}
    if quote is None or quote in cited or quote.quote.endswith(":") or piece.role != "findings":
        return []
    outcome, writer = [], services.writer
    if writer.affords(REPAIR_TOKENS + thresholds.CLOSING_TOKENS):
        antecedent = [p for p in neighbours(quote, services.collector.index) if p.start < quote.start]
        shown = " ".join(map(wording, [*antecedent, quote]))
        subject = label_of(quote) or piece.question
        messages = prompts.messages("restate", subject=subject, evidence=shown, also=writer.in_language)
        reply = await writer.ask("verify", Call(messages, writer.room_for(70)))
        for sentence in report_claims(reply.text, [quote], finished=reply.finished)[:1]:
            outcome.append(await _check(sentence, [*antecedent, quote], None, piece, services))
    if not any(finding.published for finding in outcome) and _stands_alone(quote):
        outcome.append(quotation(quote))
    return outcome


def _best_quote(sentence: str, evidence: Sequence[Passage]) -> Passage | None:
    """The sentence that it was most likely written from."""
    point = terms(sentence)
    best = max(
        filter(states_something, evidence), key=lambda p: overlap(point, terms(wording(p))), default=None
    )
    return best if best and overlap(point, terms(with_context(best))) >= thresholds.SAME_SUBJECT else None


def _stands_alone(quote: Passage) -> bool:
    text = quote.quote
    whole = quote.kind == "row" or (not text[0].islower() and text[0] != "(" and text[-1] in ".!。")
    return (
        whole
        and not (leans_back(text) or _OF_ITS_AUTHORS.search(text))
        and without_connective(text) == text
        and len(text.split()) <= QUOTATION_WORDS
    )

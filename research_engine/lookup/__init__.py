"""A short answer: a few sentences of evidence, one call to the writer, and the checks."""

from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.checking.exact import mismatch
from research_engine.checking.findings import admitted, quotation
from research_engine.checking.prose import claims_in, without_connective
from research_engine.draft import Piece
from research_engine.inference.chat import Call
from research_engine.lookup.select import Pack, select
from research_engine.lookup.spot import spot
from research_engine.lookup.verify import check_and_repair
from research_engine.records import Finding, Passage
from research_engine.retrieval.pack import render_pack
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import terms
from research_engine.services import Services
from research_engine.threads import in_thread

ANSWER_TOKENS = 90


async def look_up(
    question: str, services: Services, earlier: Sequence[Finding] = (), drafted: str | None = None
) -> Piece:
    """An agent may have `drafted` the answer. Nothing said `earlier` is repeated."""
    collector, writer = services.collector, services.writer
    pack = await select(question, collector, writer, look=drafted is None or not collector.index.documents)
    collector.require_a_source()
    pack = await spot(pack, services.spotter, collector.index, writer)
    if not pack.sentences:
        return Piece(question, "answer", candidates=pack.candidates, answers=False)
    written = claims_in(drafted or "", pack.sentences)[:3]
    findings = await verified(written, pack, services, earlier)
    if not any(f.published and f.verdict != "quoted" for f in findings):
        written = await write_answer(pack, services)
        findings = [f for f in findings if not f.published] + await verified(written, pack, services, earlier)
    if not any(f.published for f in findings) and pack.mark and pack.mark.sentence and pack.mark.sure:
        findings.append(quotation(pack.mark.sentence))
    answers = _answers(pack, written, findings)
    if not any(f.published for f in findings) and pack.sentences[0].score >= thresholds.CONFIDENT:
        findings.append(quotation(pack.sentences[0]))  # as a related fact
    return Piece(
        question,
        "answer",
        candidates=pack.candidates,
        evidence=pack.sentences,
        written=tuple(written),
        findings=tuple(findings),
        answers=answers,
    )


async def is_settled(services: Services) -> bool:
    """Whether a few words of a source are all that was asked, which the wording often does not show."""
    collector, writer = services.collector, services.writer
    if writer.request.mode == "agent":  # which does its own searching
        return False
    question, named = writer.request.question, set(collector.index.documents)
    pack = await select(question, collector, writer)
    mark = (await spot(pack, services.spotter, collector.index, writer)).mark
    if mark and mark.sure:
        odds = await writer.judge("plan", "settles", question=question, answer=mark.words)
        if (odds or 0) >= thresholds.SETTLED_ODDS:
            return True
    # Its trail would crowd a report's own sources. A copy that took a named page's place must stay.
    if named.issubset(collector.index.documents):
        collector.reader.put_back([d for d in collector.index.documents if d not in named])
    return False


async def write_answer(pack: Pack, services: Services, also: str = "") -> list[str]:
    if pack.mark and not pack.mark.words:
        return []
    writer, hint = services.writer, f"\nLikely answer: {pack.mark.words}" if pack.mark else ""

    def call(shown: Sequence[Passage]) -> Call:
        values = {"question": pack.question, "hint": hint, "also": writer.in_language + also}
        messages = prompts.messages("answer", evidence=render_pack(shown), **values)
        return Call(messages, writer.room_for(round(ANSWER_TOKENS * writer.scale)))

    reply = await writer.write("synthesize", pack.question, pack.sentences, call)
    return claims_in(reply.text, pack.sentences, finished=reply.finished)


async def verified(
    written: Sequence[str], pack: Pack, services: Services, earlier: Sequence[Finding] = ()
) -> list[Finding]:
    findings: list[Finding] = []
    follows = False  # whether the reader will see the sentence that was drafted before this one
    for drafted in written:
        sentence = drafted if follows else without_connective(drafted)
        outcome = await in_thread(check_and_repair, sentence, pack, services.checker)
        kept = admitted(outcome, [*earlier, *findings], services.events, services.settings.allow_unverified)
        follows = any(f.published and f.verdict != "quoted" for f in kept[-1:])
        findings += kept
    return findings


def _answers(pack: Pack, written: Sequence[str], findings: Sequence[Finding]) -> bool:
    published, mark = [finding for finding in findings if finding.published], pack.mark
    if mark and mark.sentence and {f.verdict for f in published} == {"quoted"}:
        # The writer's sentence failed. If the question's own premise is why, the quote is only related.
        premise_fails = findings[0].verdict == "contradicted" or mismatch(
            pack.question, [with_context(sentence) for sentence in (*pack.sentences, *pack.candidates[:5])]
        )
        return mark.sure and not premise_fails
    agreed = terms(mark.words) & terms(" ".join(written)) - terms(pack.question) if mark else None
    return any(
        f.verdict != "quoted"
        or f.evidence[0].score >= thresholds.CONFIDENT
        or (agreed and agreed <= terms(f.text))
        for f in published
    )

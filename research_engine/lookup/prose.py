"""A short answer from prose: a few sentences of evidence, a call to the writer, and the checks."""

from collections.abc import Sequence
from dataclasses import dataclass

from research_engine import prompts, thresholds
from research_engine.checking.findings import admitted
from research_engine.checking.prose import claims_in, without_connective
from research_engine.inference.chat import Call
from research_engine.lookup.judging import without_polarity
from research_engine.lookup.select import Pack
from research_engine.lookup.verify import check_and_repair
from research_engine.records import Finding, Passage
from research_engine.retrieval.outline import label_of
from research_engine.retrieval.pack import neighbours, render_pack
from research_engine.retrieval.passages import wording
from research_engine.retrieval.words import overlap, terms
from research_engine.services import Services
from research_engine.threads import in_thread

ANSWER_TOKENS = 90
MOST_SENTENCES = 3


@dataclass(frozen=True)
class Written:
    sentences: tuple[str, ...] = ()
    yes: bool | None = None


async def write_answer(pack: Pack, services: Services, also: str = "") -> Written:
    if pack.mark and not pack.mark.words:
        return Written()
    writer, hint = services.writer, f"\nLikely answer: {pack.mark.words}" if pack.mark else ""
    values = {"question": pack.question, "hint": hint, "also": writer.in_language + also}

    def call(shown: Sequence[Passage]) -> Call:
        wanted = prompts.task("answer", pack.kind)
        messages = prompts.messages("answer", evidence=render_pack(shown), task=wanted, **values)
        return Call(messages, writer.room_for(round(ANSWER_TOKENS * writer.scale)))

    reply = await writer.write("synthesize", pack.question, pack.sentences, call)
    yes, text = without_polarity(reply.text)
    return Written(tuple(claims_in(text, pack.sentences, finished=reply.finished)[:MOST_SENTENCES]), yes)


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


async def reworded(quoted: Finding, pack: Pack, services: Services) -> Finding | None:
    """A plain sentence in the quote's place. Shown no question, the writer borrows nothing from it."""
    quote, writer = quoted.evidence[0], services.writer
    shown = [*(p for p in neighbours(quote, services.collector.index) if p.start < quote.start), quote]
    values = {
        "subject": label_of(quote),
        "evidence": " ".join(map(wording, shown)),
        "also": writer.in_language,
    }
    reply = await writer.ask(
        "verify", Call(prompts.messages("restate", **values), writer.room_for(ANSWER_TOKENS))
    )
    sentence = "".join(claims_in(reply.text, shown, finished=reply.finished)[:1])
    asked_for = terms(f"{pack.question} {pack.mark.words if pack.mark else ''}") & terms(quote.quote)
    if not sentence or overlap(asked_for, terms(sentence)) < thresholds.SAME_WORDS:
        return None
    finding = await in_thread(services.checker.check, sentence, shown)
    return finding if finding.verdict == "supported" and quote in finding.evidence else None

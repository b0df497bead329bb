"""Whether what is backed also answers: the question itself, its yes or no, and what it takes for granted."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.checking.checker import premise
from research_engine.checking.findings import quotation
from research_engine.checking.prose import plain_line
from research_engine.inference.chat import Call
from research_engine.lookup.select import Pack
from research_engine.records import Finding
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.outline import glimpse
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import overlap, terms
from research_engine.services import Services
from research_engine.threads import in_thread
from research_engine.writer import Writer

SHOWN_WORDS = 70
_POLARITY = re.compile(r"^\W*(yes|no)\b[,.:;!—–-]\**\s*(\S?)", re.I)


def without_polarity(reply: str) -> tuple[bool | None, str]:
    """A yes or a no is no claim, so it is taken off before the rest is checked."""
    found = _POLARITY.match(reply)
    return (found[1].lower() == "yes", found[2].upper() + reply[found.end() :]) if found else (None, reply)


async def odds_of_answering(question: str, findings: Sequence[Finding], writer: Writer) -> float | None:
    texts = (glimpse(f.evidence[0]) if f.verdict == "quoted" else f.text for f in findings)
    answer = " ".join(" ".join(texts).split()[:SHOWN_WORDS])
    return await writer.judge("critique", "answers", question=question, answer=answer)


async def with_yes_or_no(
    question: str, finding: Finding, said: bool | None, writer: Writer
) -> Finding | None:
    """None, unless the cited words alone lead to the yes or no that the writer `said`."""
    text = finding.text if finding.calculation else premise(finding.evidence)
    if (odds := await writer.judge("verify", "polarity", text=text, question=question)) is not None:
        firm = max(odds, 1 - odds) >= (thresholds.FIRM_YES if said is None else thresholds.QUOTE_ANSWERS)
        said = odds >= 0.5 if firm and said in (None, odds >= 0.5) else None
    lead = phrases(writer.language)["yes" if said else "no"]
    return None if said is None else dataclasses.replace(finding, lead=lead)


async def correction(pack: Pack, services: Services) -> Finding | None:
    """A sentence that denies what the question takes for granted. Both models must find that it does."""
    writer, doubt = services.writer, services.checker.contradiction
    near = [s for s in pack.sentences[:3] if s.score >= thresholds.RELEVANCE_FLOOR]
    if not (best := [s for s in near if await in_thread(doubt, s, pack.question) >= thresholds.DOUBT]):
        return None
    reply = await writer.ask(
        "verify", Call(prompts.messages("premise", question=pack.question), 40, odds=True)
    )
    assumed = plain_line(reply.text)
    if not reply.finished or overlap(terms(assumed), terms(pack.question)) < thresholds.SAME_WORDS:
        return None
    for sentence in best:
        text = with_context(sentence)
        if overlap(terms(assumed), terms(text)) < thresholds.SAME_POINT:
            continue
        if await in_thread(doubt, sentence, assumed) >= thresholds.FALSE_PREMISE:
            odds = await writer.judge("verify", "polarity", text=text, question=f"Is it true that: {assumed}")
            if odds is not None and odds <= 1 - thresholds.FIRM_YES:
                return dataclasses.replace(quotation(sentence), lead=phrases(writer.language)["otherwise"])
    return None

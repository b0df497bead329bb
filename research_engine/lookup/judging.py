"""Whether what is backed also answers: the question itself, its yes or no, and what it takes for granted."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.checking.checker import premise
from research_engine.checking.exact import mismatch
from research_engine.checking.findings import quotation
from research_engine.checking.prose import plain_line
from research_engine.checking.qualifiers import is_negated
from research_engine.checking.quantities import quantities
from research_engine.gather.answers import odds_of_answering
from research_engine.inference.chat import Call
from research_engine.lookup.select import Pack
from research_engine.lookup.spot import plain_answer_in
from research_engine.records import FAILED, Finding, Passage
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.language import detect
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import names_in, overlap, terms
from research_engine.services import Services
from research_engine.threads import in_thread
from research_engine.writer import Writer

_HOW_MANY_WANTED = re.compile(r"\b(?:two|three|four|five) ")  # a source lists things without counting them
_POLARITY = re.compile(r"^\W*(yes|no)\b[,.:;!—–-]\**\s*(\S?)", re.I)


def without_polarity(reply: str) -> tuple[bool | None, str]:
    """A yes or a no is no claim, so it is taken off before the rest is checked."""
    found = _POLARITY.match(reply)
    return (found[1].lower() == "yes", found[2].upper() + reply[found.end() :]) if found else (None, reply)


async def answers_it(backed: Sequence[Finding], drafted: Finding, pack: Pack, services: Services) -> bool:
    if drafted.verdict == "supported" and backed[0].evidence == drafted.evidence and not drafted.published:
        backed = [drafted]  # its quote is shown in its place, but it says the matter more plainly
    odds = await odds_of_answering(pack.question, backed, services.writer)
    quoted = {finding.verdict for finding in backed} == {"quoted"}
    services.events.emit(
        "critique",
        "judged",
        "Asked whether that answers the question",
        odds=odds,
        quoted=quoted,
        margin=pack.mark.margin if pack.mark else None,
        best=backed[0].evidence[0].score,
    )
    if not quoted:
        if odds is None or odds >= (thresholds.QUOTE_ANSWERS if pack.loose else thresholds.ANSWERS):
            return True
        # The chat model also says no to an answer that surprises it, so an encoder may outvote a weak no.
        return odds >= thresholds.WEAK_NO and (
            bool(await plain_answer_in(backed[0].text, pack, services.spotter))
            or await _settles(backed[0], pack, services)
        )
    # The writer's sentence failed. If the question's own premise is why, the quote is only related.
    nearby = [with_context(sentence) for sentence in (*pack.sentences, *pack.candidates[:5])]
    source = backed[0].evidence[0].document  # a file names its own people and things once, and far away
    nearby += await in_thread(names_in, pack.question, source.text) if source.local else []
    assumed = _HOW_MANY_WANTED.sub("", pack.question, count=1) if pack.kind == "list" else pack.question
    unbacked = await in_thread(mismatch, assumed, nearby, hedges=False)
    if drafted.verdict == "contradicted" or unbacked:
        return False
    spotted = bool(pack.mark and pack.mark.sure)
    if drafted.verdict in FAILED and services.checker.entails:
        # Its quote would give a refused answer a second way out, so that needs a clear yes.
        settled = await _settles(backed[0], pack, services)
        if backed[0].evidence[0].kind == "row" and not settled:
            return False
        if not settled and (words := await plain_answer_in(backed[0].text, pack, services.spotter)):
            # The writer and the spotter agree, so the sentence failed for something beside its answer.
            settled = overlap(terms(words), terms(drafted.text)) >= thresholds.SAME_POINT
        if odds is not None and (settled or odds < thresholds.AGREED_ANSWERS):
            return settled and odds >= thresholds.WEAK_NO
    if odds is None:
        return (
            spotted
            if pack.mark and pack.mark.sentence
            else backed[0].evidence[0].score >= thresholds.CONFIDENT
        )
    figures = {q.value for q in quantities(drafted.text)} - {q.value for q in quantities(pack.question)}
    agreed = figures and figures <= {q.value for q in quantities(backed[0].text)}
    return odds >= (
        thresholds.ANSWERS if spotted else thresholds.AGREED_ANSWERS if agreed else thresholds.QUOTE_ANSWERS
    )


async def _settles(finding: Finding, pack: Pack, services: Services) -> bool:
    """Given a question as its claim, the entailment model passes few texts, and those answer it."""
    odds = await in_thread(services.checker.bearing, _words(finding), pack.question)
    return odds.entailed >= thresholds.FIRM_YES and bool(terms(finding.text) - terms(pack.question))


async def with_yes_or_no(
    pack: Pack, finding: Finding, said: bool | None, services: Services
) -> Finding | None:
    """The finding, or a quote in its place, if its words alone lead to the yes or no that the writer `said`.
    The chat model also says what it knows by heart, so the entailment model must agree."""
    writer, checker = services.writer, services.checker
    options = [finding]
    english = detect(pack.question) == "en"
    if (
        checker.entails
        and english
        and not (finding.calculation or _says_it_outright(finding, pack.question, said))
    ):
        statement = await _statement(pack.question, writer) or pack.question
        others = (quotation(s) for s in pack.sentences[: thresholds.NARROW_SENTENCES] if s.kind != "code")
        odds = {f: await in_thread(checker.bearing, _words(f), statement) for f in [finding, *others]}
        sides = {
            f: o.entailed > o.contradicted for f, o in odds.items() if max(o.entailed, o.contradicted) >= 0.5
        }
        options = [f for f in sides if said in (None, sides[f])]
        said = sides[options[0]] if options else said
    for option in options[:1]:
        text = _words(option)
        if (yes := await writer.judge("verify", "polarity", text=text, question=pack.question)) is not None:
            firm = said is not None or max(yes, 1 - yes) >= thresholds.FIRM_YES
            said = yes >= 0.5 if firm and said in (None, yes >= 0.5) else None
        if said is not None:
            return dataclasses.replace(option, lead=phrases(writer.language)["yes" if said else "no"])
    return None


def _says_it_outright(finding: Finding, question: str, yes: bool | None) -> bool:
    """A verified sentence that is the question itself, affirmed or denied."""
    same = finding.verdict == "supported" and overlap(terms(question), terms(finding.text)) == 1
    return same and not is_negated(question) and yes == (not is_negated(finding.text))


def _words(finding: Finding) -> str:
    """A sentence that was verified says the matter more plainly than its quotes."""
    return finding.text if finding.verdict in ("supported", "inferred") else premise(finding.evidence)


async def _statement(question: str, writer: Writer) -> str:
    """What the question takes for granted or asks to confirm, in its own words."""
    reply = await writer.ask("verify", Call(prompts.messages("premise", question=question), 50, odds=True))
    said = plain_line(reply.text)
    own = overlap(terms(said), terms(question)) >= thresholds.SAME_WORDS and is_negated(said) == is_negated(
        question
    )
    return said if reply.finished and own else ""


async def correction(pack: Pack, written: Sequence[str], services: Services) -> Finding | None:
    """A sentence that denies what the question takes for granted. Both models must find that it does."""
    writer = services.writer

    async def doubt(sentence: Passage, claim: str) -> float:
        return (await in_thread(services.checker.bearing, premise([sentence]), claim)).contradicted

    near = [s for s in pack.sentences[:3] if s.score >= thresholds.RELEVANCE_FLOOR]
    best = [s for s in near if await doubt(s, pack.question) >= thresholds.DOUBT]
    lead = phrases(writer.language)["otherwise"]
    if any(_denies(sentence, pack.question) for sentence in written[:1]):  # so the chat model has spoken
        for sentence in best:
            if await doubt(sentence, pack.question) >= thresholds.CONTRADICTED:
                return dataclasses.replace(quotation(sentence), lead=lead)
    if not (best and (assumed := await _statement(pack.question, writer))):
        return None
    for sentence in best:
        text = with_context(sentence)
        if overlap(terms(assumed), terms(text)) < thresholds.SAME_POINT:
            continue
        if await doubt(sentence, assumed) >= thresholds.FALSE_PREMISE:
            odds = await writer.judge("verify", "polarity", text=text, question=f"Is it true that: {assumed}")
            if odds is not None and odds <= 1 - thresholds.FIRM_YES:
                return dataclasses.replace(quotation(sentence), lead=lead)
    return None


def _denies(drafted: str, question: str) -> bool:
    """It opens with the question's own words, negated. "The text does not say why" has words of its own."""
    opening = re.split("[,;:]", drafted)[0]
    own = overlap(terms(opening) - terms("not no never"), terms(question)) >= thresholds.SAME_WORDS
    return own and is_negated(opening) and not is_negated(question)

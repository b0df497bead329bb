"""Close a run: decide whether it answered the question, and find where its sources disagree."""

from collections.abc import Iterator

from research_engine import thresholds
from research_engine.checking.exact import mismatch
from research_engine.records import Status
from research_engine.retrieval.outline import is_topic, plain_heading
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.ranking import subject
from research_engine.retrieval.words import terms
from research_engine.stages.length import trim
from research_engine.stages.questions import topic_of
from research_engine.stages.run import Gathered, Part, Run
from research_engine.stages.verify import quotation
from research_engine.threads import in_thread


def quote_if_unanswered(part: Part) -> None:
    """Offer the sentence that the spotter is sure of, or else the most relevant one as a related fact."""
    if not part.published and part.mark and part.mark.sentence and part.mark.sure:
        part.findings.append(quotation(part.mark.sentence))
    part.related_only = not part.published and part.pack[0].score >= thresholds.CONFIDENT
    if part.related_only:
        part.findings.append(quotation(part.pack[0]))


def status_of(gathered: Gathered) -> Status:
    if not any(part.published for part in gathered.parts):
        return "not_found"
    return "answered" if any(map(answers, gathered.sections)) else "partial"


async def conclude(run: Run) -> None:
    gathered = run.gathered
    if run.request.words:
        trim(gathered, run.request.words)
    for part in gathered.sections:
        if part.role == "findings" and part.published and not part.heading:
            used = {None, *(other.heading for other in gathered.sections)}
            part.heading = next((heading for heading in _headings_for(part) if heading not in used), None)
        cited = [sentence for finding in part.published for sentence in finding.evidence]
        for pair in await in_thread(run.models.checker.disagreements, cited, part.candidates):
            if pair not in gathered.disagreements and pair[::-1] not in gathered.disagreements:
                gathered.disagreements.append(pair)
    gathered.status = status_of(gathered)
    if gathered.status == "not_found" and run.search_failure:  # "not found" would be untrue: nobody looked
        raise run.search_failure


def answers(part: Part) -> bool:
    if part.related_only or part.follows_up:
        return False
    if part.mark and part.mark.sentence and {f.verdict for f in part.published} == {"quoted"}:
        # The writer's sentence failed. If the question's own premise is why, the quote is only related.
        premise_fails = part.findings[0].verdict == "contradicted" or mismatch(
            part.question, [with_context(sentence) for sentence in (*part.pack, *part.candidates[:5])]
        )
        return part.mark.sure and not premise_fails
    agreed = (
        terms(part.mark.words) & terms(" ".join(part.draft)) - terms(part.question) if part.mark else None
    )
    return any(
        f.verdict != "quoted"
        or f.evidence[0].score >= thresholds.CONFIDENT
        or (agreed and agreed <= terms(f.text))
        for f in part.published
    )


def _headings_for(part: Part) -> Iterator[str | None]:
    """For a section that the planner left without a usable heading: its topic, or one above its evidence."""
    yield topic_of(part.question)
    for sentence in (sentence for finding in part.published for sentence in finding.evidence):
        above = (*reversed(sentence.headings), subject(sentence.document.title))
        yield from map(plain_heading, filter(is_topic, above))

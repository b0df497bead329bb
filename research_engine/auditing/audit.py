"""The verdict on each sentence of a report, from the sources that it cites."""

import dataclasses
from collections.abc import AsyncGenerator, Sequence

from research_engine.auditing.citations import CitedSentence
from research_engine.auditing.cited import CitedSources
from research_engine.checking.checker import Checker
from research_engine.core.records import Audited, Unread
from research_engine.core.threads import in_thread
from research_engine.inference.encoders import Ranker
from research_engine.retrieval.index import Index
from research_engine.retrieval.ranking import best_sentences


async def audit_report(
    sentences: Sequence[CitedSentence], sources: CitedSources, ranker: Ranker, checker: Checker
) -> AsyncGenerator[Audited, None]:
    try:
        for sentence, reading in [(sentence, sources.begin(sentence.targets)) for sentence in sentences]:
            audited = await in_thread(
                _audited, sentence.text, [await one for one in reading], ranker, checker
            )
            yield dataclasses.replace(audited, block=sentence.block, heading=sentence.heading)
    finally:
        sources.stop()


def _audited(text: str, sources: Sequence[Index | Unread], ranker: Ranker, checker: Checker) -> Audited:
    """What the sources that were read do not say may stand in one that was not."""
    unread = [source for source in sources if isinstance(source, Unread)]
    why = "; ".join(f"{source.location} could not be read: {source.reason}" for source in unread)
    if len(unread) == len(sources):
        return Audited(text, "unread" if unread else "uncited", reason=why, unread=unread)
    indexes = (source for source in sources if isinstance(source, Index))
    finding = checker.check(
        text, [found for index in indexes for found in best_sentences(text, index, ranker)]
    )
    audited = dataclasses.replace(Audited.of(finding), unread=unread)
    if unread and finding.verdict == "unsupported":
        return dataclasses.replace(audited, verdict="unread", reason=f"{why}; of the rest, {finding.reason}")
    return audited

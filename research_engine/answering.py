"""Answer each thing that a message asks, in a run or in a turn of the chat, and name what stays open."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine import snapshots
from research_engine.brief import Brief
from research_engine.checking.findings import withheld
from research_engine.draft import Draft, Piece
from research_engine.gather.whole import sources_meant
from research_engine.intent import Ask
from research_engine.lookup import NO_ANSWER, look_up
from research_engine.rendering.phrases import phrases
from research_engine.report.differences import differences
from research_engine.report.guidance import guidance
from research_engine.report.summary import summarise
from research_engine.retrieval.words import names, terms
from research_engine.services import Services
from research_engine.threads import in_thread

_PERSON = re.compile(r"\b(?:(his|her(?= \w))|he|she|him|her)\b")


async def answer_each(draft: Draft, brief: Brief, services: Services, drafted: str | None = None) -> None:
    """An agent may have `drafted` the answer."""
    at_hand = services.writer.request.names_a_source or bool(services.collector.index.documents)
    for ask in brief.asks:
        first, ask = len(draft.pieces), _naming_the_person(ask, draft.pieces[-1:])
        if ask.kind in ("howto", "choice") and not drafted and (guide := await guidance(ask, services)):
            draft.pieces.append(guide)
            snapshots.announce(services.events, guide)
        elif ask.kind not in ("overview", "versions") or not at_hand:
            plain = dataclasses.replace(ask, kind="why") if ask.kind in ("overview", "versions") else ask
            draft.pieces += await look_up(
                plain, services, draft.findings, None if brief.asks[1:] else drafted
            )
            snapshots.announce(services.events, draft.pieces[first])
        elif not (ask.kind == "versions" and await _compared(draft, ask, services)):
            await summarise(
                draft, dataclasses.replace(brief, question=ask.question, form="summary"), services
            )
        if not any(piece.published and piece.answers for piece in draft.pieces[first:]):
            draft.missing.append(ask.question)
    if len(draft.missing) < len(brief.asks):  # beside an answer, a related fact would pass for another
        for piece in [piece for piece in draft.pieces if not piece.answers]:
            findings = tuple(withheld(finding, NO_ANSWER) for finding in piece.findings)
            draft.replace(piece, dataclasses.replace(piece, findings=findings))


def _naming_the_person(ask: Ask, before: Sequence[Piece]) -> Ask:
    """In "Who leads it, and what is her pay?", only the first answer says whose."""
    new = [
        name
        for piece in before
        for name in names(piece.text)
        if piece.answers and " " in name and terms(name).isdisjoint(terms(piece.question))
    ]
    if names(ask.question) or not new:
        return ask
    question = _PERSON.sub(lambda found: new[0] + "'s" * bool(found[1]), ask.question, count=1)
    return dataclasses.replace(ask, question=question)


async def _compared(draft: Draft, ask: Ask, services: Services) -> bool:
    """Whether it is done with. Documents that are not versions of one another are summarised side by side."""
    collector, writer = services.collector, services.writer
    await sources_meant("", collector)
    documents = collector.index.documents
    if len(documents) == 1 and len(writer.request.files) > 1 and not collector.reading.unread:
        writer.notes.append(phrases(writer.language)["no_difference"])  # equal texts are kept once
        return True
    if len(documents) == 1:  # so it is things within it that are compared
        draft.pieces += await look_up(dataclasses.replace(ask, kind="why"), services, draft.findings)
        return True
    if len(documents) != 2:
        return False
    draft.pieces += (
        pieces := await in_thread(differences, ask.question, documents, collector, writer.language)
    )
    return bool(pieces)

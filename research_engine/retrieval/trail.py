"""A question that spans sources is followed by the names that they share, one step at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

from research_engine import thresholds
from research_engine.records import Document, Passage
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.ranking import Ranking, still_open, subject
from research_engine.retrieval.words import names, terms


@dataclass(frozen=True)
class Clue:
    """A name from the last step, and the query that asks about it what the trail leaves open."""

    name: str
    query: str
    source: Document


def clues(question: str, trail: Sequence[Passage], beside: Sequence[Passage]) -> list[Clue]:
    """From the trail's last sentence, and from those `beside` it in its source."""
    unanswered, last = still_open(question, trail), trail[-1]
    least = thresholds.OPEN_SHARE * len(terms(question)) if len(trail) == 1 else 0
    if len(terms(unanswered)) <= least:
        return []
    seen = terms(" ".join([question, *(subject(step.document.title) for step in trail[:-1])]))
    found = [name for sentence in (last, *beside) for name in names(sentence.quote)]
    fresh = [
        name
        for name in dict.fromkeys([*found, subject(last.document.title)])
        if not terms(name) <= seen and not terms(name) < terms(subject(last.document.title))
    ]
    return [
        Clue(name, f"{name}: {unanswered}", last.document) for name in fresh[: thresholds.HOP_SEARCHES + 2]
    ]


def next_steps(ranking: Ranking, trail: Sequence[Passage], leads: Sequence[Clue]) -> list[Passage]:
    """Sentences of other sources that hold a clue's name and say something that is still open. Best first."""
    visited, steps = {step.document for step in trail}, list[Passage]()
    for clue in leads:
        holders = [
            passage
            for passage in ranking.index.search(clue.query, thresholds.KEYWORD_CANDIDATES)
            if passage.document not in visited and terms(clue.name) <= terms(with_context(passage))
        ]
        steps += ranking.asking(clue.query).sentences_of(holders[:3], 1)[:2]
    return list(dict.fromkeys(sorted(steps, key=lambda step: -step.score)))

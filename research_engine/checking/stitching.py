"""Sentences that merely stand side by side fool an entailment model into joining them. These rules do not."""

import re
from collections.abc import Sequence

from research_engine.records import Document, Passage
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.ranking import is_named
from research_engine.retrieval.words import names, terms

_LISTS = re.compile(r"\b(?:and|or|than|while|whereas|both|before|after|unlike)\b")


def precedes(one: Passage, other: Passage) -> bool:
    return one.document is other.document and 0 <= other.start - one.end <= 2


def is_stitched(claim: str, support: Sequence[Passage]) -> bool:
    """Sentences that stand apart may back a statement each, but not one statement between them."""

    def runs_on(one: Passage, other: Passage) -> bool:
        return precedes(one, other) and "\n\n" not in one.document.text[one.end : other.start]

    places = sum(not any(runs_on(other, passage) for other in support) for passage in support)
    statements = len(re.split(r"[,;] (?:and )?| and ", re.sub(r"^\w+, ", "", claim)))
    return places > statements


def are_linked(claim: str, support: Sequence[Passage]) -> bool:
    """Whether the sources cited hang together, or the claim only lists or compares their subjects."""
    texts: dict[Document, str] = {}
    for passage in support:
        texts[passage.document] = f"{texts.get(passage.document, '')} {with_context(passage)}"
    full_names = [words for words in map(terms, names(claim)) if len(words) > 1]

    def linked(one: Document, other: Document) -> bool:
        return (
            is_named(one, texts[other])
            or is_named(other, texts[one])
            or any(name <= terms(texts[one]) & terms(texts[other]) for name in full_names)
            or bool(_LISTS.search(claim) and is_named(one, claim) and is_named(other, claim))
        )

    reached = list(texts)[:1]
    for source in reached:  # it grows as it is walked
        reached += [other for other in texts if other not in reached and linked(source, other)]
    return len(reached) == len(texts)

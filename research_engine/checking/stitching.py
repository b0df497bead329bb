"""Sentences that merely stand side by side fool an entailment model into joining them. These rules do not."""

import re
from collections.abc import Sequence

from research_engine.core.records import Document, Passage
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import names, terms, tokens

_STATEMENT_END = re.compile(r"[,;] | and | while | whereas ")
_TIES = re.compile(r"\b(?:but|which|because|since|so|it|its|they|their)\b")
_LISTS = re.compile(r"\b(?:and|or|than|while|whereas|both|before|after|unlike)\b")


def precedes(one: Passage, other: Passage) -> bool:
    return one.document is other.document and one.kind != "row" and 0 <= other.start - one.end <= 2


def is_stitched(claim: str, support: Sequence[Passage]) -> bool:
    """Sentences that stand apart may back a statement each, but not one statement between them."""
    places: list[frozenset[str]] = []  # the words of each run of sentences
    last = None
    for passage in sorted(support, key=lambda p: (p.document.location, p.start)):
        runs_on = (
            last and precedes(last, passage) and "\n\n" not in last.document.text[last.end : passage.start]
        )
        places.append(terms(with_context(passage)) | (places.pop() if runs_on else frozenset()))
        last = passage
    anywhere = frozenset[str]().union(*places)
    for statement in _STATEMENT_END.split(claim):
        wanted = terms(statement) & anywhere
        borrowed = min((wanted - place for place in places), key=len)
        if len(borrowed) > (support[0].kind != "row") or any(term[0].isdigit() for term in borrowed):
            return True
    return False


def is_named(document: Document, text: str) -> bool:
    """Whether the text holds the document's subject, allowing for a word such as "team" after a name."""
    parts = re.split(r" \(| [-–—|·] |, ", document.title)[0].split(" ")  # no qualifier, nor the site's name
    name, words = tokens(" ".join(parts)), f" {' '.join(tokens(text))} "
    while parts[1:] and re.fullmatch("[a-z]+", parts[-1]):
        parts.pop()
    bare = tokens(" ".join(parts))
    return any(
        len(form := " ".join(n)) > 2 and f" {form} " in words for n in (name, bare if len(bare) > 1 else name)
    )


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

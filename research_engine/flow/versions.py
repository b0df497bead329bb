"""Where two versions of a document differ, sentence by sentence and in their own words."""

import dataclasses
import difflib
from collections.abc import Iterator, Sequence

from research_engine.checking.findings import quotation
from research_engine.core import thresholds
from research_engine.core.records import Document, Passage
from research_engine.core.threads import in_thread
from research_engine.flow.draft import Draft, Piece
from research_engine.flow.plan import Task
from research_engine.flow.services import Services
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.collector import Collector
from research_engine.retrieval.keywords import Keywords
from research_engine.retrieval.outline import name_of, plain_heading
from research_engine.retrieval.passages import sentences, with_context, wording
from research_engine.retrieval.words import same_words, terms, tokens

SHOWN = 40
RIVALS = 4  # sentences of the other document that one is held against
STRETCH = 500  # of the sentences that differ, how far one may have moved and still be paired
ALIKE = 0.45  # difflib's ratio of two sentences' words, from which one is a version of the other

Pair = tuple[Passage | None, Passage | None]


async def compare_versions(draft: Draft, task: Task, services: Services) -> bool:
    """Whether there were two versions. Code compares them, since a model would read only a sample."""
    collector, language = services.collector, services.writer.language
    documents = collector.index.documents
    if len(documents) == 1 and len(services.request.files) > 1 and not collector.reading.unread:
        collector.reading.notes.append(phrases(language)["no_difference"])  # equal texts are kept once
        return True
    if len(documents) == 2:
        draft.pieces = await in_thread(differences, task.question, documents, collector, language)
    return bool(draft.pieces)


def differences(
    question: str, documents: Sequence[Document], collector: Collector, language: str
) -> list[Piece]:
    """The weightiest difference, then a table of them. Nothing, if the two have little in common."""
    ones, others = (_by_words(document, collector) for document in documents)
    same = len(ones.keys() & others.keys())
    pairs = _paired(
        *([s for key, s in own.items() if key not in rest] for own, rest in ((ones, others), (others, ones)))
    )
    changed = [pair for pair in pairs if all(pair)]
    if same + len(changed) < thresholds.VERSIONS * min(len(ones), len(others)):
        return []
    shown = _weightiest_first(pairs, question, collector)[:SHOWN]
    words, names = phrases(language), list(map(name_of, documents))
    names = names if names[0] != names[1] else [document.location for document in documents]
    collector.reading.notes.append(words["differences"].format(same=same, count=len(pairs), shown=len(shown)))
    opening = tuple(
        dataclasses.replace(quotation(side), lead=f"{name}:")
        for pair in shown[:1]
        for side, name in zip(pair, names, strict=True)
        if side
    )
    cells = tuple(
        dataclasses.replace(quotation(side), cell=(_label(number, pair), name))
        for number, pair in enumerate(shown, 1)
        for side, name in zip(pair, names, strict=True)
        if side
    )
    return [
        Piece(question, "answer", findings=opening),
        Piece(question, "cell", findings=cells, columns=tuple(names)),
    ]


def _by_words(document: Document, collector: Collector) -> dict[str, Passage]:
    own = (s for passage in collector.index.passages_of(document) for s in sentences(passage))
    return {" ".join(sentence.quote.casefold().split()): sentence for sentence in own}


def _paired(ones: Sequence[Passage], others: Sequence[Passage]) -> list[Pair]:
    fits = [(_likeness(ones[at], others[rival]), at, rival) for at, rival in _rivals(ones, others)]
    partner: dict[int, int] = {}
    taken: set[int] = set()
    for fit, at, rival in sorted(fits, reverse=True):
        if fit >= ALIKE and at not in partner and rival not in taken:
            partner[at] = rival
            taken.add(rival)
    pairs: list[Pair] = [(one, others[partner[at]] if at in partner else None) for at, one in enumerate(ones)]
    return pairs + [(None, other) for at, other in enumerate(others) if at not in taken]


def _rivals(ones: Sequence[Passage], others: Sequence[Passage]) -> Iterator[tuple[int, int]]:
    """A search takes time by the sentences searched, so each stretch is held against its counterpart."""
    for first in range(0, len(ones), STRETCH):
        start, end = (len(others) * at // len(ones) for at in (first, first + STRETCH))
        near, keywords = range(max(0, start - STRETCH), min(end + STRETCH, len(others))), Keywords()
        keywords.add((at, wording(others[at])) for at in near)
        for at, one in enumerate(ones[first : first + STRETCH], first):
            yield from ((at, rival) for rival in keywords.search(wording(one), RIVALS, near))


def _likeness(one: Passage, other: Passage) -> float:
    ratio = difflib.SequenceMatcher(None, tokens(one.quote), tokens(other.quote)).ratio()
    return ratio + 0.15 * (bool(one.headings) and _topic(one) == _topic(other))


def _weightiest_first(pairs: Sequence[Pair], question: str, collector: Collector) -> list[Pair]:
    """What the question is about, then a changed figure, then what one alone says, and last a rewording."""

    def weight(pair: Pair) -> tuple[bool, int]:
        one, other = (terms(side.quote) if side else frozenset() for side in pair)
        text = next(with_context(side) for side in pair if side)
        asked = (
            bool(terms(text) & terms(question))
            and collector.ranker.rank(question, [text])[0] >= thresholds.RELEVANT
        )
        figure = all(pair) and any(term[0].isdigit() for term in one ^ other)
        return not asked, 0 if figure else 2 if same_words(one, other) else 1

    return sorted(pairs, key=weight)


def _topic(sentence: Passage) -> str:
    return plain_heading("".join(sentence.headings[-1:]))


def _label(number: int, pair: Pair) -> str:
    return f"{number}. {next(_topic(side) for side in pair if side)}".strip(" .")

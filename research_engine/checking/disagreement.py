"""Find sentences of different sources that say different things on one point."""

import re
from collections.abc import Sequence

from research_engine.checking.qualifiers import is_negated
from research_engine.checking.quantities import MONTHS, quantities
from research_engine.core import thresholds
from research_engine.core.records import Passage
from research_engine.inference.encoders import Entailer
from research_engine.retrieval.language import detect
from research_engine.retrieval.passages import context, with_context, wording
from research_engine.retrieval.words import names, overlap, terms


def disagreements(
    cited: Sequence[Passage], others: Sequence[Passage], entailer: Entailer | None
) -> list[tuple[Passage, Passage]]:
    """For each cited sentence, the first sentence from another source that conflicts with it."""
    pairs: dict[frozenset[Passage], tuple[Passage, Passage]] = {}
    for sentence in cited:
        rivals = (
            o for o in others if o.document is not sentence.document and _conflict(sentence, o, entailer)
        )
        if rival := next(rivals, None):
            pairs.setdefault(frozenset((sentence, rival)), (sentence, rival))
    return list(pairs.values())


def _conflict(one: Passage, other: Passage, entailer: Entailer | None) -> bool:
    texts = wording(one), wording(other)
    topics = [frozenset(term for term in terms(text) if not term[0].isdigit()) for text in texts]
    alike = min(overlap(*topics), overlap(*topics[::-1]))
    if "code" in (one.kind, other.kind) or min(map(len, topics)) < 2 or alike < thresholds.SAME_POINT:
        return False
    # Two sentences of one pattern about different things ("A opened in 1820", "B opened in 1903") agree.
    unshared = [
        _unshared_names(text, with_context(rival)) for text, rival in zip(texts, (other, one), strict=True)
    ]
    openings = [terms(" ".join(text.split()[:3])) for text in texts]
    subjects = [
        terms(context(passage)) | opening for passage, opening in zip((one, other), openings, strict=True)
    ]
    if any(names & subject for names, subject in zip(unshared, subjects, strict=True)):
        return False
    facts_differ = _numbers_differ(*texts) or is_negated(texts[0]) != is_negated(texts[1]) or all(unshared)
    if entailer is None or {detect(text) for text in texts} != {"en"}:
        return _numbers_differ(*texts) and not any(unshared)
    both_ways = (entailer.entail(*pair).contradicted for pair in (texts, texts[::-1]))
    return facts_differ and min(both_ways) >= thresholds.CONTRADICTED


def _unshared_names(text: str, rival: str) -> frozenset[str]:
    named = [name for name in names(f"so {text}") if name not in MONTHS]
    return terms(" ".join([*named, *re.findall(r"\b\w+_\w+", text)])) - terms(rival)


def _numbers_differ(one: str, other: str) -> bool:
    """Each gives a number that the other lacks, in the same unit."""
    first, second = ([q for q in quantities(text) if not q.idiom] for text in (one, other))
    lacking = [
        {q.unit for q in own if not any(map(q.is_backed_by, rest))}
        for own, rest in ((first, second), (second, first))
    ]
    return bool(lacking[0] & lacking[1])

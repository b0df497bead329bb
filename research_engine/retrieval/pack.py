"""Fill the writer's token budget with the best sentences and the neighbours that they need."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.inference.chat_text import estimate_tokens
from research_engine.records import Passage
from research_engine.retrieval.copies import preferred
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import label_of
from research_engine.retrieval.passages import context, sentences, wording
from research_engine.retrieval.words import terms
from research_engine.sources.addresses import site_of

_LEANS_BACK = re.compile(
    r"(?:(?:However|Thus|Also|Then|Later|But|So|In \w+|For example|\w+ly),? )?"
    r"(?:he|she|it|they|his|her|its|their|this|these|those|such|that|both|"
    r"the (?:latter|former)|otherwise|instead|er|sie|diese[rsmn]?)\b",
    re.I,
)
_QUALIFIES = re.compile(
    r"However|But |Unless|Except|This (?:only|does not)|(?:New|Changed|Added) in version|Deprecated"
)


def leans_back(sentence: str) -> bool:
    """Whether a sentence opens with a word that points at the one before it."""
    return bool(_LEANS_BACK.match(sentence))


def same_words(one: frozenset[str], other: frozenset[str]) -> bool:
    """Two sentences that differ in a number or a negation are not the same, however alike."""
    numbers = any(term[0].isdigit() or term in ("not", "no", "never") for term in one ^ other)
    return not numbers and len(one & other) >= thresholds.SAME_WORDS * len(one | other)


def fill_pack(ranked: Sequence[Passage], index: Index, budget: int) -> list[Passage]:
    """Best first. One host gives way to others once it has its share."""
    pack: list[Passage] = []
    said: list[frozenset[str]] = []
    spent: Counter[str] = Counter()
    relevant = [s for s in ranked if s.score >= ranked[0].score - thresholds.SCORE_WINDOW]
    for share in (thresholds.HOST_SHARE, 1.0):
        for sentence in relevant:
            words = terms(wording(sentence))
            if sentence in pack or any(same_words(words, earlier) for earlier in said):
                continue
            sentence = _best_twin(sentence, words, relevant)
            host = site_of(sentence.document.location)
            if spent[host] > share * budget and any(_rival(s, host) and s not in pack for s in relevant):
                continue
            for group in ([sentence, *(n for n in neighbours(sentence, index) if n not in pack)], [sentence]):
                cost = _cost([*pack, *group]) - spent.total()
                if spent.total() + cost <= budget or (not pack and len(group) == 1):
                    pack += group
                    said += [terms(wording(member)) for member in group]
                    spent[host] += cost
                    break
    return pack


def neighbours(sentence: Passage, index: Index) -> list[Passage]:
    """The antecedent before a sentence, and a condition or version note after it."""
    nearby = _nearby(sentence, index)
    before = [s for s in nearby if s.end <= sentence.start][-1:] if leans_back(sentence.quote) else []
    after = [s for s in nearby if s.start >= sentence.end][:1]
    needed = before + [s for s in after if _QUALIFIES.match(s.quote)]
    return [dataclasses.replace(s, score=sentence.score - 0.01) for s in needed]


def render_pack(pack: Sequence[Passage]) -> str:
    """Grouped by source and in its order. The best source stands next to the question."""
    groups: dict[tuple[str, str], list[Passage]] = {}
    for sentence in pack:
        groups.setdefault((sentence.document.location, context(sentence)), []).append(sentence)
    blocks = []
    for group in reversed(groups.values()):
        lines, lead_in = [], None
        for sentence in sorted(group, key=lambda s: s.start):
            repeated = sentence.kind != "row" and sentence.lead_in in (
                lead_in,
                *((s.start, s.end) for s in group),
            )
            lines.append(" ".join(sentence.quote.split()) if repeated else wording(sentence))
            lead_in = sentence.lead_in
        blocks.append(f"{label_of(group[0])}: {' '.join(lines)}")
    return "\n\n".join(blocks)


def _nearby(sentence: Passage, index: Index) -> list[Passage]:
    return [
        part
        for passage in index.passages_near(sentence)
        if passage.headings == sentence.headings and passage.kind in ("prose", "item")
        for part in sentences(passage)
    ]


def _best_twin(sentence: Passage, words: frozenset[str], ranked: Sequence[Passage]) -> Passage:
    """Of sentences that say the same, the one from the source to prefer."""
    best = sentence
    for other in ranked:
        twin = other.document is not best.document and same_words(words, terms(wording(other)))
        if twin and preferred(best.document, other.document) is other.document:
            best = dataclasses.replace(other, score=sentence.score)
    return best


def _cost(pack: Sequence[Passage]) -> int:
    return estimate_tokens(render_pack(pack))


def _rival(sentence: Passage, host: str) -> bool:
    return sentence.score >= thresholds.RELEVANCE_FLOOR and site_of(sentence.document.location) != host

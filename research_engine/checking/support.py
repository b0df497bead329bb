"""The sets of sentences that a claim is tried against, the smallest first."""

from collections.abc import Sequence

from research_engine.core import thresholds
from research_engine.core.records import Passage
from research_engine.retrieval.passages import context, with_context, wording
from research_engine.retrieval.sentences import leans_back
from research_engine.retrieval.words import names, terms

Support = tuple[Passage, ...]
NAME_WORTH = 3  # plain words


def cited_for(claim: str, cited: Sequence[Passage], beside: Sequence[Passage]) -> list[Support]:
    """From those that its writer cited, and their neighbours, since a number may be one off."""
    near, whole = [*cited, *beside], best_first(claim, cited)[: thresholds.SUPPORT_SENTENCES]
    around = (*whole, *best_first(claim, beside))[: thresholds.SUPPORT_SENTENCES]
    tries = [covering(claim, cited), whole, covering(claim, near), around]
    return [_with_antecedents(support, near) for support in (*_fullest(claim, tries), *tries)]


def picked_for(claim: str, evidence: Sequence[Passage]) -> list[Support]:
    """From any sentences."""
    return [_with_antecedents(support, evidence) for support in _fullest(claim, _grown(claim, evidence))]


def widest(claim: str, evidence: Sequence[Passage]) -> Support:
    """The nearest sentences of the nearest source, since shared words miss what a claim has reworded."""
    source = {passage.document for passage in covering(claim, evidence)[:1]}
    return best_first(claim, [p for p in evidence if p.document in source])[: thresholds.SUPPORT_SENTENCES]


def covering(claim: str, evidence: Sequence[Passage]) -> Support:
    """The few sentences that between them hold most of the claim's words."""
    return max(_grown(claim, evidence), key=lambda support: _held(claim, support), default=())


def best_first(claim: str, support: Sequence[Passage]) -> Support:
    wanted = terms(claim)
    return tuple(sorted(support, key=lambda passage: -len(wanted & terms(wording(passage)))))


def _with_antecedents(support: Support, among: Sequence[Passage]) -> Support:
    """Without the sentence before it, one that begins with "This" would be about whatever the claim is."""
    leaning = [passage for passage in support if leans_back(passage.quote)]
    before = (other for other in among if any(_precedes(other, passage) for passage in leaning))
    return tuple(dict.fromkeys([*support, *before]))


def _precedes(one: Passage, other: Passage) -> bool:
    return one.document is other.document and one.kind != "row" and 0 <= other.start - one.end <= 2


def _fullest(claim: str, supports: Sequence[Support]) -> list[Support]:
    """Those that the claim was written from. Entailment also passes what it knows, on any quote nearby."""
    most = max((_held(claim, support) for support in supports), default=0)
    return [support for support in supports if _held(claim, support) >= most - 1]


def _held(claim: str, support: Support) -> int:
    return len(terms(claim) & terms(" ".join(map(with_context, support))))


def _grown(claim: str, evidence: Sequence[Passage]) -> list[Support]:
    """From each of the two best sentences, by whichever adds most of the claim's words.

    Another source must add a name's worth, since any page has a word or two of it."""
    wanted = terms(claim)
    required = terms(" ".join(names(claim))) | {term for term in wanted if term[0].isdigit()}

    def worth(words: frozenset[str]) -> int:
        return len(words) + (NAME_WORTH - 1) * len(words & required)  # the exact checks insist on these

    own = {passage: terms(wording(passage)) & wanted for passage in evidence}
    covers = {passage: own[passage] | (terms(context(passage)) & wanted) for passage in evidence}
    found: dict[frozenset[Passage], Support] = {}
    for seed in sorted((p for p in evidence if own[p]), key=lambda p: -len(covers[p]) - len(own[p]) / 2)[:2]:
        support, missing = [seed], wanted - covers[seed]
        found.setdefault(frozenset(support), (seed,))
        while len(support) < thresholds.SUPPORT_SENTENCES:
            sources = {passage.document for passage in support}
            gains = {
                p: (gain, len(covers[p]))
                for p in evidence
                if (gain := worth(covers[p] & missing)) >= (1 if p.document in sources else NAME_WORTH)
            }
            if not gains:
                break
            support.append(best := max(gains, key=gains.__getitem__))
            missing -= covers[best]
            found.setdefault(frozenset(support), tuple(support))
    return sorted(found.values(), key=len)

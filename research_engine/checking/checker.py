"""Find the sentences behind a claim and give the verdict. The writer has no say in either."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Literal

from research_engine import thresholds
from research_engine.checking.clauses import clauses
from research_engine.checking.comparison import recompute
from research_engine.checking.disagreement import disagreements
from research_engine.checking.exact import mismatch
from research_engine.checking.stitching import are_linked, is_stitched, precedes
from research_engine.inference.encoders import Entailer, Entailment, EntailmentModel, Similarity, load_encoder
from research_engine.inference.store import ModelStore
from research_engine.records import FAILED, Document, Finding, Passage, Verdict
from research_engine.retrieval.language import detect
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.passages import context, passages, sentences, with_context, wording
from research_engine.retrieval.words import names, overlap, terms
from research_engine.settings import Settings

# Whose claim it is: anyone's; our writer's short answer, which entailment alone must also pass; or a
# sentence of our report, which moreover may not be pieced together within a source. A report's summary
# may cite more sentences.
Rigour = Literal["any", "answer", "report", "summary"]
_NEAR_MISS = "it may follow from the evidence, but not surely enough"


class Checker:
    def __init__(self, entailer: Entailer | None, similarity: Similarity | None = None) -> None:
        self._entailer = entailer
        self._similarity = similarity
        self.entails = entailer is not None

    def across_languages(self, similarity: Similarity | None) -> "Checker":
        return Checker(self._entailer, similarity)

    def disagreements(
        self, cited: Sequence[Passage], others: Sequence[Passage]
    ) -> list[tuple[Passage, Passage]]:
        return disagreements(cited, others, self._entailer)

    def bearing(self, text: str, claim: str) -> Entailment:
        return self._entailer.entail(text, claim) if self._entailer else Entailment(0, 0)

    def check_text(self, claim: str, evidence: str) -> Finding:
        """Check a claim against any text."""
        document = Document("", "", evidence)
        return self.check(claim, [s for passage in passages(document) for s in sentences(passage)])

    def check(self, claim: str, evidence: Sequence[Passage], rigour: Rigour = "any") -> Finding:
        whole = self._best_support(claim, evidence, rigour)
        one_source = len({passage.document for passage in whole.evidence}) < 2
        if whole.verdict in FAILED or one_source:
            return whole
        parts = [self._best_support(clause, whole.evidence) for clause in clauses(claim)]
        # Facts stitched together from two sources fool the entailment model, so each must hold alone.
        for part in parts:
            if part.verdict in FAILED:
                return dataclasses.replace(part, text=claim, reason=f"“{part.text}” fails: {part.reason}")
        if all(are_linked(part.text, part.evidence) for part in parts or [whole]):
            return whole
        sources = {passage.document for passage in whole.evidence}
        room = len(whole.evidence) < thresholds.SUPPORT_SENTENCES
        for bridge in (p for p in evidence if room and p.document in sources and p not in whole.evidence):
            if are_linked(claim, bridged := (*whole.evidence, bridge)):
                return dataclasses.replace(whole, evidence=bridged)
        return _failed(claim, "unsupported", whole.score / 2, whole.evidence, "it joins unrelated sources")

    def infer(self, claim: str, evidence: Sequence[Passage]) -> Finding | None:
        """The verdict on a comparison that no source makes but the sources' numbers decide."""
        outcome = recompute(claim, evidence)
        if outcome is None or any(" than " in fact.quote for fact in outcome[1]):
            return None
        holds, facts = outcome
        if not holds:
            return _failed(claim, "contradicted", 0.0, facts, "the numbers in the evidence say the opposite")
        if problem := mismatch(claim, [with_context(fact) for fact in facts]):
            return _failed(claim, "unsupported", 0.0, facts, problem)
        if any(self._best_support(clause, evidence).verdict in FAILED for clause in clauses(claim)[1:]):
            return None
        return Finding(claim, "inferred", 1.0, facts)

    def _best_support(self, claim: str, evidence: Sequence[Passage], rigour: Rigour = "any") -> Finding:
        """Try the smallest sets of sentences first, so that no quote is cited that is not needed."""
        most = thresholds.SUMMARY_SENTENCES if rigour == "summary" else thresholds.SUPPORT_SENTENCES
        failures = []
        ours = rigour in ("report", "summary")
        candidates = [  # each row is a record of its own
            support
            for support in _candidates(claim, evidence, most)
            if not ((ours or sum(p.kind == "row" for p in support) > 1) and is_stitched(claim, support))
        ]
        foreign = self._closest_in_meaning(claim, evidence)
        for support in [*foreign, *(_fullest(claim, candidates) if ours else candidates)]:
            finding = self._judge(claim, support, rigour)
            if finding.verdict not in FAILED:
                return finding
            failures.append(finding)
            if rigour == "answer" and finding.reason == _NEAR_MISS:
                break  # these are its sentences; adding others until the odds tip would pass it by chance
        nothing = _failed(claim, "unsupported", 0.0, (), "no evidence sentence resembles it")
        return max(reversed(failures), key=lambda finding: finding.score, default=nothing)

    def _closest_in_meaning(self, claim: str, evidence: Sequence[Passage]) -> list[tuple[Passage, ...]]:
        """Shared words cannot find a sentence in another language."""
        language, model = detect(claim), self._similarity
        foreign = [passage for passage in evidence if model and detect(passage.quote) != language]
        best = sorted(foreign, key=lambda p: -model.similarity(claim, wording(p)) if model else 0)[:2]
        return [tuple(best[:count]) for count in range(1, len(best) + 1)]

    def _resembles(self, claim: str, evidence: str, shared: float) -> bool:
        if detect(claim) == detect(evidence):
            return shared >= thresholds.UNCHECKED_OVERLAP
        if self._similarity:
            return self._similarity.similarity(claim, evidence) >= thresholds.SAME_MEANING
        return len(terms(claim) & terms(evidence)) >= 2  # names and numbers survive translation

    def _judge(self, claim: str, support: tuple[Passage, ...], rigour: Rigour) -> Finding:
        texts = [with_context(passage) for passage in support]
        shared = overlap(terms(claim), terms(" ".join(texts)))
        if problem := mismatch(claim, texts):
            return _failed(claim, "unsupported", shared / 4, support, problem)
        if self._entailer is None or {detect(claim), detect(" ".join(texts))} != {"en"}:
            if not self._resembles(claim, " ".join(map(wording, support)), shared):
                return _failed(
                    claim, "unsupported", shared / 2, support, "too few of its words are in the evidence"
                )
            return Finding(claim, "unchecked", round(shared, 3), support)
        odds = self._entailer.entail(premise(support), claim)
        log_odds = math.log((odds.entailed + 1e-6) / (1 - odds.entailed + 1e-6))
        margin = shared + thresholds.ENTAILMENT_WEIGHT * log_odds - thresholds.SUPPORTED
        score = 1 / (1 + math.exp(-6 * margin))  # from 0 to 1, with the threshold at a half
        plausible = margin >= 0 and odds.contradicted < thresholds.DOUBT
        if plausible and odds.entailed >= thresholds.OWN_ENTAILMENT.get(rigour, 0):
            return Finding(claim, "supported", round(score, 3), support)
        score = min(score, (1 - odds.contradicted) / 2)
        if plausible and odds.entailed >= 0.5:
            return _failed(claim, "unsupported", score, support, _NEAR_MISS)
        if odds.contradicted >= thresholds.CONTRADICTED:
            return _failed(claim, "contradicted", score, support, "the evidence says otherwise")
        return _failed(claim, "unsupported", score, support, "it does not follow from the evidence")


def load_checker(settings: Settings, say: Callable[[str], None], *, download: bool = True) -> Checker:
    store = ModelStore(settings.models_dir, say, download=download)
    return Checker(load_encoder(EntailmentModel, settings.checker, store, say))


def _failed(
    claim: str, verdict: Verdict, score: float, evidence: tuple[Passage, ...], reason: str
) -> Finding:
    return Finding(claim, verdict, round(score, 3), evidence, published=False, reason=reason)


def premise(support: Sequence[Passage]) -> str:
    parts, previous = [], ""
    for passage in sorted(support, key=lambda p: (p.document.location, p.start)):
        heading = context(passage).strip(" ›").replace(" › ", ", ")
        parts.append(f"{heading}: {wording(passage)}" if heading not in ("", previous) else wording(passage))
        previous = heading
    return " ".join(parts)


def _fullest(claim: str, candidates: list[tuple[Passage, ...]]) -> list[tuple[Passage, ...]]:
    """Those that the claim was written from. Entailment also passes what it knows, on any quote nearby."""
    wanted = terms(claim)
    held = {support: len(wanted & terms(" ".join(map(with_context, support)))) for support in candidates}
    return [support for support in candidates if held[support] >= max(held.values()) - 1]


def _candidates(claim: str, evidence: Sequence[Passage], most: int) -> list[tuple[Passage, ...]]:
    """Sets of up to `most` sentences, each grown by whichever adds most of the claim's words."""
    wanted = terms(claim)
    required = terms(" ".join(names(claim))) | {term for term in wanted if term[0].isdigit()}

    def worth(words: frozenset[str]) -> int:
        return len(words) + 2 * len(words & required)  # the exact checks insist on these

    own = {passage: terms(wording(passage)) & wanted for passage in evidence}
    covers = {passage: own[passage] | (terms(context(passage)) & wanted) for passage in evidence}
    seeds = sorted((p for p in evidence if own[p]), key=lambda p: -len(covers[p]) - len(own[p]) / 2)[:2]
    found: dict[frozenset[Passage], tuple[Passage, ...]] = {}
    for seed in seeds:
        support, missing = [seed], wanted - covers[seed]
        found.setdefault(frozenset(support), (seed,))
        while len(support) < most:
            rest = [p for p in evidence if p not in support]
            gains = {
                p: worth(covers[p] & missing)
                + 1.5 * any(precedes(p, s) and leans_back(s.quote) for s in support)
                for p in rest
            }
            best = max(rest, key=lambda p: (gains[p], len(covers[p])), default=None)
            if best is None or not gains[best]:
                break
            support.append(best)
            missing -= covers[best]
            found.setdefault(frozenset(support), tuple(support))
    return sorted(found.values(), key=len)

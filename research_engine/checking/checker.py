"""Give the verdict on a claim, and the sentences that back it. The writer only says where to look first."""

import dataclasses
from collections.abc import Callable, Sequence

from research_engine.checking.cells import Binding, unrelated_rows
from research_engine.checking.comparison import recompute
from research_engine.checking.differences import difference
from research_engine.checking.disagreement import disagreements
from research_engine.checking.exact import figures_beyond, mismatch, novelty
from research_engine.checking.figures import in_figures_of
from research_engine.checking.qualifiers import lost_condition
from research_engine.checking.support import Support, best_first, cited_for, picked_for, widest
from research_engine.checking.ticks import unticked
from research_engine.core import thresholds
from research_engine.core.records import FAILED, Document, Finding, Passage, Verdict
from research_engine.inference.encoders import Entailer, Similarity
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import introduction
from research_engine.retrieval.passages import context, passages, sentences, with_context, wording
from research_engine.retrieval.words import overlap, terms

RULES = 7  # raise it when a claim that passed might now fail, so that `verify` can tell that from damage
CLAIM_CHARS = 2000  # the entailment model would not read to the end of a longer one
LIKELIER_THAN_NOT = 0.5


class Checker:
    """The one test of a claim, whoever wrote it. `foreign` loads the model for other languages."""

    def __init__(
        self,
        entailer: Entailer | None,
        similarity: Similarity | None = None,
        foreign: Callable[[], Entailer | None] = lambda: None,
        name: str = "none",
    ) -> None:
        self._entailer, self._similarity, self._foreign = entailer, similarity, foreign
        self.entails = entailer is not None
        self.name = name if self.entails else "none"
        self.used_foreign = False

    def across_languages(
        self, similarity: Similarity | None, foreign: Callable[[], Entailer | None]
    ) -> "Checker":
        return Checker(self._entailer, similarity, foreign, self.name)

    def disagreements(
        self, cited: Sequence[Passage], others: Sequence[Passage]
    ) -> list[tuple[Passage, Passage]]:
        return disagreements(cited, others, self._entailer)

    def check_text(self, claim: str, evidence: str) -> Finding:
        """Check a claim against any text."""
        document = Document("", "", evidence)
        return self.check(claim, [s for passage in passages(document) for s in sentences(passage)])

    def check(self, claim: str, evidence: Sequence[Passage]) -> Finding:
        return _too_long(claim) or self._among(claim, evidence, widest(claim, evidence))

    def check_cited(
        self, claim: str, cited: Sequence[Passage], beside: Sequence[Passage], shown: Sequence[Passage]
    ) -> Finding:
        """Against the sentences that its writer cited, then with those beside them, then any that it saw."""
        if refusal := _too_long(claim):
            return refusal
        first = _inferred(claim, cited) or self._first_that_holds(claim, cited_for(claim, cited, beside))
        elsewhere = first if first.published else self._among(claim, shown)
        return elsewhere if elsewhere.published else max(first, elsewhere, key=lambda f: f.score)

    def check_advice(self, claim: str, facts: Support, asked: str) -> Finding:
        """A conclusion may go beyond its facts, but not against them, and brings nothing of its own."""
        if not facts or len(claim) > CLAIM_CHARS:
            return _failed(claim, "unsupported", 0.0, (), "it names no fact that it rests on")
        if computed := _inferred(claim, facts):
            return computed
        known = [*_texts(claim, facts), asked]
        own = (f"the evidence does not give “{figure}”" for figure in figures_beyond(claim, known))
        if problem := novelty(claim, known, subjects=False) or next(own, None):
            return _failed(claim, "unsupported", 0.0, facts, problem)
        entailer, _ = self._entailer_for(claim, facts)
        against = entailer.entail(premise(facts, claim), _plain(claim)).contradicted if entailer else 0.0
        if against >= LIKELIER_THAN_NOT:
            return _failed(claim, "contradicted", 0.0, facts, "it conflicts with the evidence")
        return Finding(claim, "inferred", round(1 - against, 3), best_first(claim, facts))

    def check_quotes(self, claim: str, quotes: Support, *, unchecked: bool = False) -> Finding:
        """Check a claim whose quotes are known. One that was `unchecked` needs only the exact checks."""
        if not quotes:
            return self.check(claim, quotes)
        if unchecked:
            problem = _inexact(claim, quotes, subjects=True)
            return (
                _failed(claim, "unsupported", 0, quotes, problem)
                if problem
                else Finding(claim, "unchecked", 0.5, quotes)
            )
        finding = _inferred(claim, quotes) or self._judge(claim, quotes)
        return self.check(claim, quotes) if finding.verdict in FAILED else finding

    def _among(self, claim: str, evidence: Sequence[Passage], last_try: Support = ()) -> Finding:
        tries = [*self._closest_in_meaning(claim, evidence), *picked_for(claim, evidence), last_try]
        picked = self._first_that_holds(claim, tries)
        is_stated = picked.published and len(picked.evidence) == 1
        return picked if is_stated else _inferred(claim, evidence) or picked

    def _first_that_holds(self, claim: str, supports: Sequence[Support]) -> Finding:
        """The smallest sets come first, so that no quote is published that is not needed."""
        failures = []
        for support in {frozenset(support): support for support in supports if support}.values():
            if (finding := self._judge(claim, support)).published:
                return finding
            failures.append(finding)
        nothing = _failed(claim, "unsupported", 0.0, (), "no evidence sentence resembles it")
        return max(reversed(failures), key=lambda f: (f.score, len(f.reason)), default=nothing)

    def _closest_in_meaning(self, claim: str, evidence: Sequence[Passage]) -> list[Support]:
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

    def _entailer_for(self, claim: str, support: Sequence[Passage]) -> tuple[Entailer | None, bool]:
        """And whether all is in English."""
        english = {detect(claim), detect(" ".join(map(with_context, support)))} == {"en"}
        return self._entailer if english or not self.entails else self._foreign(), english

    def _judge(self, claim: str, support: Support) -> Finding:
        texts, (entailer, english) = _texts(claim, support), self._entailer_for(claim, support)
        support = best_first(claim, support)
        restated = in_figures_of(claim, texts)
        shared = overlap(terms(restated), terms(" ".join(texts)))
        if problem := _inexact(claim, support, subjects=entailer is None):
            telling = (p for p in support if _inexact(claim, [p], subjects=entailer is None) == problem)
            return _failed(claim, "unsupported", shared / 4, tuple(telling)[:1] or support, problem)
        said = " ".join(map(wording, support))
        # Any text entails a sentence that says nothing.
        if (english and not shared) or not (entailer or self._resembles(claim, said, shared)):
            return _failed(
                claim, "unsupported", shared / 2, support, "too few of its words are in the evidence"
            )
        if entailer is None:
            return Finding(claim, "unchecked", round(shared, 3), support)
        self.used_foreign |= not english
        odds = entailer.entail(premise(support, claim), _plain(restated))
        needed = thresholds.ENTAILED if english else thresholds.FOREIGN_ENTAILED
        weighed = odds.entailed * (1 - needed), (1 - odds.entailed) * needed
        score = weighed[0] / sum(weighed)  # from 0 to 1, with the threshold at a half
        if odds.entailed >= needed:
            return Finding(claim, "supported", round(score, 3), support)
        words = difference(restated, " ".join(texts))
        if odds.contradicted >= thresholds.CONTRADICTED:
            return _failed(
                claim, "contradicted", shared / 4, support, f"it conflicts with the evidence{words}"
            )
        unsure = odds.entailed >= LIKELIER_THAN_NOT
        reason = "it may follow, but not surely," if unsure else "it does not follow"
        failed = _failed(
            claim, "unsupported", max(score, shared / 4), support, f"{reason} from the evidence{words}"
        )
        return dataclasses.replace(failed, unsure=unsure)


def _too_long(claim: str) -> Finding | None:
    reason = f"it has over {CLAIM_CHARS:,} characters; check it sentence by sentence"
    return _failed(claim, "unsupported", 0.0, (), reason) if len(claim) > CLAIM_CHARS else None


def _inferred(claim: str, evidence: Sequence[Passage]) -> Finding | None:
    """The verdict on a comparison that no source makes but the sources' numbers decide."""
    outcome = recompute(claim, evidence)
    if outcome is None or any(" than " in fact.quote for fact in outcome[1]):
        return None
    holds, facts = outcome
    if not holds:
        return _failed(claim, "contradicted", 0.0, facts, "the numbers in the evidence say the opposite")
    if problem := mismatch(claim, [with_context(fact) for fact in facts]):
        return _failed(claim, "unsupported", 0.0, facts, problem)
    return Finding(claim, "inferred", 1.0, facts)


def _plain(claim: str) -> str:
    return claim.replace("`", "")


def _setting(passage: Passage) -> str:
    """Whose words they are, and under which heading."""
    return introduction(passage.document) + context(passage).removeprefix(passage.document.title)


def _texts(claim: str, support: Sequence[Passage]) -> list[str]:
    return [f"{_setting(passage)}: {_as_used(claim, passage)}" for passage in support]


def _inexact(claim: str, support: Sequence[Passage], *, subjects: bool) -> str | None:
    misplaced = (Binding(claim, passage).problem() for passage in support if passage.kind == "row")
    own = [_as_used(claim, passage) for passage in support]
    return (
        next(filter(None, misplaced), None)
        or next(filter(None, (unticked(claim, passage) for passage in support)), None)
        or unrelated_rows(claim, support)
        or mismatch(claim, _texts(claim, support), own, subjects=subjects)
        or lost_condition(claim, [passage.quote for passage in support])
    )


def _as_used(claim: str, passage: Passage) -> str:
    return Binding(claim, passage).wording() if claim and passage.kind == "row" else wording(passage)


def _failed(claim: str, verdict: Verdict, score: float, evidence: Support, reason: str) -> Finding:
    return Finding(claim, verdict, round(score, 3), evidence, published=False, reason=reason)


def premise(support: Sequence[Passage], claim: str = "") -> str:
    parts, previous = [], ""
    for passage in sorted(support, key=lambda p: (p.document.location, p.start)):
        heading = _setting(passage).strip(" ›").replace(" › ", ", ")
        text = _as_used(claim, passage)
        parts.append(f"{heading}: {text}" if heading not in ("", previous) else text)
        previous = heading
    return " ".join(parts)

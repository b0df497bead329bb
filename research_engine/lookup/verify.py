"""Check a short answer, and repair one that fails so that the reader still gets the fact."""

from research_engine import thresholds
from research_engine.checking.checker import Checker
from research_engine.checking.clauses import clauses
from research_engine.checking.findings import quotation, withheld
from research_engine.lookup.select import Pack
from research_engine.records import FAILED, Finding, Passage
from research_engine.retrieval.passages import with_context, wording
from research_engine.retrieval.words import overlap, terms


def check_and_repair(sentence: str, pack: Pack, checker: Checker) -> list[Finding]:
    """The finding on a sentence, published or not, followed by its repair."""
    evidence, asked = pack.sentences, terms(pack.question)
    finding = checker.check(sentence, evidence)
    if (finding := _if_of_use(finding, pack)).published:
        return [finding]
    # Trimming would cut off the very reason that was asked for.
    trimmed = [] if pack.kind in ("why", "yesno") else clauses(sentence)
    checked = (_if_of_use(checker.check(clause, evidence), pack) for clause in trimmed)
    kept = [clause for clause in checked if clause.published and terms(clause.text) - asked]
    marked = terms(pack.mark.words) & terms(sentence) - asked if pack.mark else frozenset()
    if marked:  # the clause with the answer goes first, and the others are no answer without it
        kept.sort(key=lambda clause: -overlap(marked, terms(clause.text)))
        kept = kept if kept and overlap(marked, terms(kept[0].text)) >= 0.5 else []
    if finding.verdict == "supported" and len(finding.evidence) == 1 and terms(sentence) - asked and not kept:
        return [finding, quotation(finding.evidence[0])]  # it was only too freely worded
    best = None if kept else _best_quote(pack, terms(sentence) - asked)
    return [finding, *kept, *([quotation(best)] if best else [])]


def _if_of_use(finding: Finding, pack: Pack) -> Finding:
    if finding.verdict in FAILED:
        return finding
    point = terms(finding.text) - terms(pack.question)
    if not point:
        echo = pack.kind not in ("yesno", "choice") and " or " not in pack.question
        return withheld(finding, "it only repeats the question") if echo else finding
    # An answer mostly restates its question, which can carry a few loose words past the checker.
    backing = terms(" ".join(map(with_context, finding.evidence)))
    marked = terms(pack.mark.words) - terms(pack.question) if pack.mark else frozenset()
    if marked and marked <= point & backing:  # the answer itself is in the source's words
        return finding
    if finding.verdict == "supported" and overlap(point, backing) < thresholds.ANSWER_OVERLAP:
        return withheld(finding, "its answer is put in words that the source does not use")
    return finding


def _best_quote(pack: Pack, point: frozenset[str]) -> Passage | None:
    """What a sentence adds to the question is its point; a quote must hold at least half of that."""
    asked, near = terms(pack.question), (*pack.sentences, *pack.candidates[:5])
    prose = [p for p in near if p.kind in ("prose", "item") or (p.kind == "row" and p in pack.sentences)]
    holders = [passage for passage in prose if overlap(point, terms(wording(passage))) >= 0.5]
    if pack.mark and (marked := terms(pack.mark.words) & point):  # the writer and the spotter agree
        agreed = [passage for passage in prose if marked <= terms(wording(passage))]
        holders = [passage for passage in agreed if passage == pack.mark.sentence] or agreed or holders
    return max(
        holders,
        key=lambda p: overlap(point, terms(wording(p))) + overlap(asked, terms(with_context(p))),
        default=None,
    )

"""What counts as right, declined, copied and covered. docs/benchmarks.md gives the same rules in words."""

import difflib
import re
import unicodedata
from pathlib import Path

from research_engine.core.records import Claim, Result
from research_engine.evaluation.cases import Question
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import CJK

ANSWER_WORDS = 35
COPIED_SHARE = 0.9

Scores = dict[str, list[bool]]  # each figure's trials in one case


def normalise(text: str) -> str:
    bare = "".join(char for char in text.lower() if unicodedata.category(char)[0] not in "PS")
    return " ".join(word for word in bare.split() if word not in ("a", "an", "the"))


def is_right(answer: str, golds: list[str]) -> bool:
    return holds_answer(" ".join(" ".join(split_sentences(answer)[:1]).split()[:ANSWER_WORDS]), golds)


def holds_answer(text: str, golds: list[str]) -> bool:
    text = normalise(text)
    return any(
        gold in text if re.search(f"[{CJK}]", text) else f" {gold} " in f" {text} "
        for gold in map(normalise, golds)
        if gold
    )


def is_scorable(case: Question) -> bool:
    """A gold answer that is yes, no or part of the question is contained in wrong answers too."""
    golds = map(normalise, case.answers)
    return not any(gold in ("yes", "no") or f" {gold} " in f" {normalise(case.question)} " for gold in golds)


def is_copied(claim: Claim) -> bool:
    words = normalise(claim.text).split()
    quotes = (normalise(citation.quote).split() for citation in claim.citations)
    runs = (
        difflib.SequenceMatcher(None, words, quote, autojunk=False).find_longest_match().size
        for quote in quotes
    )
    return claim.verdict == "quoted" or max(runs, default=0) >= COPIED_SHARE * len(words)


def score_answer(case: Question, answer: str, declined: bool) -> Scores:
    if case.key_points:
        text = answer.lower()
        return {
            "key points covered": [any(form.lower() in text for form in point) for point in case.key_points]
        }
    if case.answers:
        return {f"{case.kind}: right": [is_right(answer, case.answers)] * is_scorable(case)}
    return {} if case.has_an_answer else {f"{case.kind}: declined": [declined]}


def score_outcome(case: Question, right: bool, answered: bool) -> Scores:
    """A wrong answer costs its reader more than "not found", so it is counted beside the right ones."""
    scores = {f"{case.kind}: wrong, and given as answered": [answered and not right]}
    if case.has_an_answer:
        figure = "cites the right page" if case.file else "right"
        scores[f"{case.kind}: {figure}"] = [right]
    return scores | {"right, of all given as answered": [right] * answered}


def score_result(case: Question, result: Result) -> Scores:
    published = [claim for claim in result.claims if claim.published]
    texts = {s.id: Path(result.folder, s.text_file).read_bytes().decode() for s in result.sources}
    scores = {
        "quotes equal to the saved source": [
            texts[c.source][c.start : c.end] == c.quote for claim in result.claims for c in claim.citations
        ]
    }
    if case.wants_a_report:
        return scores
    if result.status == "answered" and case.has_an_answer and not published[0].calculation:
        scores["answers copied"] = [is_copied(published[0])]
    return score_answer(case, result.answer, result.status in ("not_found", "partial")) | scores

"""How a report, or the evidence chosen for one, is scored. docs/benchmarks.md gives the rules in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.core.records import Passage, Result
from research_engine.evaluation.cases import Question
from research_engine.evaluation.scoring import Scores, holds_answer, is_copied, normalise
from research_engine.retrieval.passages import wording
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import same_words, terms


@dataclass(frozen=True)
class Statement:
    text: str
    quotes: Sequence[tuple[str, str]]  # each with its source's location


def score_evidence(case: Question, paragraphs: Sequence[Passage]) -> Scores:
    statements = [Statement(wording(p), [(p.quote, p.document.location)]) for p in paragraphs]
    return _coverage(case, statements, "paragraphs") if case.wants_a_report else _holds_it(case, paragraphs)


def _holds_it(case: Question, shown: Sequence[Passage]) -> Scores:
    text = " ".join(passage.quote for passage in shown)
    sentences = [s for passage in case.evidence for s in split_sentences(passage)]
    on_the_page = any(passage.document.page_at(passage.start) in case.pages for passage in shown)
    held = on_the_page or holds_answer(text, [*case.answers, *sentences])
    return {f"{case.kind}: the evidence holds the answer": [held] * (case.has_an_answer and not case.all_of)}


def score_report(case: Question, result: Result) -> Scores:
    published = [claim for claim in result.claims if claim.published]
    statements = [
        Statement(claim.text, [(c.quote, result.sources[c.source - 1].location) for c in claim.citations])
        for claim in published
    ]
    words = [terms(claim.text) for claim in published]
    return _coverage(case, statements, "claims") | {
        "claims copied": list(map(is_copied, published)),
        "claims in their own words": [not is_copied(claim) for claim in published],
        "claims repeated": [
            any(same_words(one, other) for other in words[:n]) for n, one in enumerate(words)
        ],
    }


def _coverage(case: Question, statements: Sequence[Statement], unit: str) -> Scores:
    text = "\n".join(statement.text for statement in statements).lower()
    scores = {
        "key points covered": [any(form.lower() in text for form in point) for point in case.key_points]
    }
    if case.pages:
        endings = tuple(f"/{page}" for page in case.pages)
        scores[f"{unit} on topic"] = [any(at.endswith(endings) for _, at in s.quotes) for s in statements]
    if case.points:
        vital = [point.evidence for point in case.points if point.vital]
        scores["vital points covered"] = [any(_quotes(s, passages) for s in statements) for passages in vital]
        every = [passage for point in case.points for passage in point.evidence]
        scores[f"{unit} on topic"] = [_quotes(statement, every) for statement in statements]
    return scores


def _quotes(statement: Statement, passages: Sequence[str]) -> bool:
    quotes = [quote for text, _ in statement.quotes if (quote := normalise(text))]
    return any(quote in passage for passage in map(normalise, passages) for quote in quotes)

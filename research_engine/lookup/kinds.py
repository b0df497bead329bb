"""Where the ranker does not know a question's words, they still show what kind of answer is wanted."""

import dataclasses
import re

from research_engine import thresholds
from research_engine.checking.quantities import dates, quantities
from research_engine.records import Passage
from research_engine.retrieval.words import terms

_WHEN = re.compile(r"^(?:by |until |since )?when|\b(?:what|which) (?:date|day|month|year)\b", re.I)
_HOW_MANY = re.compile(r"\bhow many ((?:\S+ ?){1,3})", re.I)
_YEAR = re.compile(r"\b(?:in|since|until|by|from) [12]\d{3}\b", re.I)
_COUNT = re.compile(r"(?<![\w–-])(\d[\d,]{0,30}) ((?:[a-z]+\b ?){1,2})")


def of_the_kind_asked_first(best: list[Passage], question: str, typed: str) -> list[Passage]:
    when, counted = _WHEN.search(question) or _WHEN.search(typed), _HOW_MANY.search(question)

    def fits(text: str) -> bool:
        if counted:
            return any(
                n not in question and terms(what) & terms(counted[1]) for n, what in _COUNT.findall(text)
            )
        return bool(when and (dates(text) or _YEAR.search(text)))

    lifted = (dataclasses.replace(s, score=s.score + thresholds.KIND_BONUS * fits(s.quote)) for s in best)
    return sorted(lifted, key=lambda sentence: -sentence.score)


def could_answer(words: str, question: str) -> bool:
    """The question's own words answer only a choice, and only a number of its own says how many."""
    if _HOW_MANY.search(question):
        return bool({q.value for q in quantities(words)} - {q.value for q in quantities(question)})
    return " or " in question or bool(terms(words) - terms(question))

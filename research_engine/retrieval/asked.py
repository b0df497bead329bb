"""A question in the words of a source that is all about its subject, as a company's own report is."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from research_engine.records import Document
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import fold, names, tokens

LONG_SOURCE = 20_000  # characters. In a shorter one, every name helps to find the place
_QUARTERS = ("first", "second", "third", "fourth")


def with_plain_periods(question: str) -> str:
    """A source seldom writes FY2022 or Q2, and a sentence that borrowed them would fail its checks."""
    question = re.sub(r"\bFY ?(?:20)?(\d\d)\b", r"20\1", question)
    return re.sub(r"\bQ([1-4])\b", lambda quarter: f"the {_QUARTERS[int(quarter[1]) - 1]} quarter", question)


def as_a_source_has_it(question: str, documents: Sequence[Document]) -> str:
    """For the ranker: without instructions after it, or the name that a lone file takes for granted."""
    sentences = split_sentences(question)
    if len(sentences) > 1 and sentences[0].endswith("?") and not any("?" in later for later in sentences[1:]):
        question = sentences[0]
    if len(documents) == 1 and documents[0].local and len(documents[0].text) > LONG_SOURCE:
        own = "".join(tokens(f"{documents[0].title} {PurePath(documents[0].location).name}"))
        first = "".join(tokens(PurePath(documents[0].location).name)[:1])  # as in BESTBUY_2024.pdf
        typed = [
            run
            for run in re.findall(r"\b(?=(\w+ \w+))", question) + question.split()
            if "".join(tokens(run)) == first
        ]
        for name in [*names(question), *typed]:
            if len(bare := "".join(tokens(name))) > 2 and bare.isalpha() and fold(bare) in own:
                question = re.sub(
                    rf"(?:(?:for|at) )?(?:the )?\b{re.escape(name)}(?:['’]s)?\b ?", "", question
                )
    return question.replace(" ?", "?")

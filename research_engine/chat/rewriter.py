"""Make a follow-up question stand alone."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Self

from research_engine import prompts
from research_engine.chat.requests import is_request
from research_engine.checking.prose import plain_line
from research_engine.inference.chat import Call, Reply
from research_engine.retrieval.words import names, overlap, terms

SUBJECT_WORDS = 8
RECENT_CHARS = 300  # of the last question and of its answer, so that no conversation outgrows the context
_POINTS_BACK = re.compile(
    r"\b(?:he|she|it|they|him|her|them|his|its|their|this|these|those|the (?:former|latter|same)|else)\b"
    r"|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )\bthere\b|\bthen\W*$|\bthat\W*$"
    r"|\b(?:is|was|did|does|of|in|for|about|after|before|during|at|from|with|to|by) that\b",
    re.I,
)
_PERSON = re.compile(r"\b(?:he|she|him|his|her)\b", re.I)
_TELL_ME = re.compile(r"^(?:(?:can|could) you )?(?:tell me|explain|describe)\b", re.I)
_ELLIPSIS = re.compile(r"(?:and|what about|how about)\b", re.I)


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str = ""

    @classmethod
    def recent(cls, question: str, answer: str = "") -> Self:
        return cls(question[-RECENT_CHARS:], answer[:RECENT_CHARS])

    def __str__(self) -> str:
        return f"{self.question} {self.answer}".strip()


def leans_on(question: str, before: Exchange, *, alone: bool = True) -> bool:
    """Whether it cannot be understood without what went before. Beside another, being short is no sign."""
    if pointer := _POINTS_BACK.search(question):
        # In "What did Tesla do with his money?" it points within the question.
        earlier = question[: pointer.start()]
        return not (names(earlier) or len(terms(question)) > 6)
    if _ELLIPSIS.match(question) or re.search(r"\bthe \w+ ones\b", question) or not terms(question):
        return True
    known = terms(str(before))
    said_again = any(
        terms(noun) & known for noun in re.findall(r"\b(?:the|that) (?=([a-z]+ ?[a-z]*))", question)
    )
    return not names(question) and (said_again or (alone and len(terms(question)) <= 2))


async def standalone(question: str, before: Exchange, ask: Callable[[Call], Awaitable[Reply]]) -> str:
    """The model's rewrite, if it keeps the question and adds only what was said; else its subject added."""
    other, earlier = re.fullmatch(r"(?:what|how) about (.+?)\??", question, re.I), names(before.question)
    if other and earlier and names(question):  # the same question, of something else
        return re.sub(rf"(?:the )?{re.escape(earlier[0])}", lambda _: other[1], before.question, count=1)
    messages = prompts.messages("rewrite", earlier=before.question, answer=before.answer, question=question)
    rewritten = plain_line((await ask(Call(messages, 50))).text)
    own, said = terms(_POINTS_BACK.sub("", _ELLIPSIS.sub("", question))), terms(f"{before} {question}")
    faithful = (
        (not own or overlap(own, terms(rewritten)) >= 0.75)
        and overlap(terms(rewritten) - terms(question), said) >= 0.6
        and terms(" ".join(names(rewritten))) <= said
    )
    return rewritten if faithful and is_request(rewritten) else with_subject_of(question, before)


def with_subject_of(question: str, before: Exchange) -> str:
    """The earlier question's words, and the person that its answer names if one is meant."""
    earlier = (
        word.strip("().,;?") for word in re.sub(r"['’]s\b", "", _TELL_ME.sub("", before.question)).split()
    )
    words = [word for word in earlier if not terms(word) <= terms(question)]
    answered = [name for name in names(before.answer) if not terms(name) <= terms(before.question)]
    person = answered[:1] if _PERSON.search(question) else []
    subject = " ".join([*person, *words[-SUBJECT_WORDS:]])
    return f"{question} ({subject})" if subject else question

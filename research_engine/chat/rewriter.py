"""Turn a message into the standalone questions that it asks."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from research_engine import prompts
from research_engine.inference.chat import Call, Reply
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import names, overlap, terms
from research_engine.stages.draft import plain_line
from research_engine.stages.questions import keywords

MOST_PARTS = 3
RECENT_CHARS = 300  # of the last question and of its answer, so that no conversation outgrows the context
_VERBS = "tell|give|explain|describe|list|name|write|show|summari[sz]e|compare|recommend|suggest|find|help"
_OPENING = rf"(?:wh(?:o|om|ose|at|en|ere|ich|y)|how|(?:can|could|would|do) you|{_VERBS})\b"
_REQUEST = re.compile(rf"[?？]$|^{_OPENING}", re.I)
_ASIDE = (
    r"(?:also|by the way|btw|oh|plus|separately|unrelated(?:ly)?|while (?:you|we)['’]re at it|on (?:a|an|"
    r"another) \w* ?note)"
)
_JOINT = re.compile(rf"(?:,? and,? (?:(?:{_ASIDE}|then|please),? )*|[;,] {_ASIDE},? |; )(?={_OPENING})", re.I)
_LEAD_IN = re.compile(
    rf"^(?:(?:{_ASIDE}|and|but|so|then|please|hi|hello|hey|thanks|thank you|ok|okay|"
    rf"great)\b[,:!]? )+(?=\S+ )",
    re.I,
)
_POINTS_BACK = re.compile(
    r"\b(?:he|she|it|they|him|her|them|his|its|their|this|these|those|the (?:former|latter|same)|else)\b"
    r"|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )\bthere\b|\bthen\W*$|\bthat\W*$"
    r"|\b(?:is|was|did|does|of|in|for|about|after|before|during|at|from|with|to|by) that\b",
    re.I,
)
_ELLIPSIS = re.compile(r"(?:and|what about|how about)\b", re.I)


@dataclass(frozen=True)
class Exchange:
    question: str
    answer: str = ""

    def __str__(self) -> str:
        return f"{self.question[:RECENT_CHARS]} {self.answer[:RECENT_CHARS]}".strip()


def requests_in(message: str, is_pleasantry: Callable[[str], object]) -> tuple[list[str], str]:
    """What the message asks for, one thing each; and its other statements, which they may refer to."""
    sentences = [s for s in split_sentences(message) if not is_pleasantry(s)] or [message]
    pieces = [_LEAD_IN.sub("", piece) for sentence in sentences for piece in _apart(sentence)]
    asked = [piece[0].upper() + piece[1:] for piece in pieces if _REQUEST.search(piece)]
    if not asked:
        return [" ".join(sentences)], ""
    rest = " ".join(piece for piece in pieces if not _REQUEST.search(piece))
    return [*asked[: MOST_PARTS - 1], *filter(None, [" ".join(asked[MOST_PARTS - 1 :])])], rest


def _apart(sentence: str) -> list[str]:
    """In "When and where was it built?" the first piece is no question, so nothing is parted."""
    *first, last = pieces = _JOINT.split(sentence)
    if any(len(piece.split()) < 3 for piece in pieces):
        return [sentence]
    return [*(piece + "?" * last.endswith("?") for piece in first), last]


def leans_on(question: str, before: Exchange, *, alone: bool = True) -> bool:
    """Whether it cannot be understood without what went before. Beside another, being short is no sign."""
    if pointer := _POINTS_BACK.search(question):
        # In "What did Tesla do with his money?" it points within the question.
        earlier = question[: pointer.start()]
        return not (names(earlier) or len(terms(earlier)) > 3 or len(terms(question)) > 6)
    if _ELLIPSIS.match(question) or not terms(question):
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
    messages = prompts.messages("rewrite", before=before, question=question)
    rewritten = plain_line((await ask(Call(messages, 50))).text).removeprefix("Standalone question: ")
    own, new = terms(_POINTS_BACK.sub("", _ELLIPSIS.sub("", question))), terms(rewritten)
    added = new - terms(question)
    faithful = (not own or overlap(own, new) >= 0.75) and overlap(added, terms(str(before))) >= 0.6
    return rewritten if faithful and _REQUEST.search(rewritten) else with_subject_of(question, before)


def with_subject_of(question: str, before: Exchange) -> str:
    answered = [name for name in names(before.answer) if not terms(name) <= terms(before.question)]
    named = [*names(before.question)[:2], *answered[:1]]
    return f"{question} ({', '.join(dict.fromkeys(named)) or keywords(before.question[:RECENT_CHARS])})"

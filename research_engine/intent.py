"""What a message asks for, as the model reads it: for a run, and for a turn of the chat."""

import difflib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, get_args

from research_engine import prompts, thresholds
from research_engine.errors import ContextOverflowError
from research_engine.inference.chat import Call, Reply
from research_engine.retrieval.language import detect
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import names, stem, terms, tokens
from research_engine.sources.readers.text import one_line

Kind = Literal["fact", "yesno", "list", "why", "howto", "choice", "overview", "diff"]
Remark = Literal["greeting", "thanks", "farewell", "identity", "insult", "shorter", "longer", "note"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REMARKS: tuple[Remark, ...] = get_args(Remark)
MOST_ASKS = 3
MESSAGE_CHARS = 1600  # its beginning and its end, which is where people put the question
REPLY_TOKENS = 130
_NO_ASKS = ("wish", "answer", *REMARKS)
_QUESTION_WORDS = ("who", "when", "where", "why")
_SEVERAL = re.compile(r"\b(?:the|those|these) (?:two|three|four|five)\b|\beach of\b", re.I)
_NEGATIONS = ("not", "no", "never", "without")
_INVERTED = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should) (?!(?:you|u)\b)", re.I
)


@dataclass(frozen=True)
class Ask:
    question: str
    kind: Kind = "fact"
    typed: str = ""  # the asker's own words, where the question has others. They are searched for too


@dataclass(frozen=True)
class Intent:
    asks: tuple[Ask, ...]
    wish: str = ""
    remark: Remark | None = None  # what a chat's message is, if it asks nothing


async def read_intent(
    message: str, ask: Callable[[Call], Awaitable[Reply]], before: str | None = None
) -> Intent:
    """A chat's message comes with what was said `before`. Where the reply strays, the message is the question."""
    half = MESSAGE_CHARS // 2
    shown = message if len(message) <= MESSAGE_CHARS else f"{message[:half]} … {message[-half:]}"
    earlier = f"Before: {before}\n" if before else ""
    messages = prompts.messages("intent" if before is None else "turn", message=shown, before=earlier)
    try:
        reply = await ask(Call(messages, REPLY_TOKENS, odds=True))  # for its temperature of 0
    except ContextOverflowError:
        return Intent((Ask(message),))
    text, cut, _ = reply.text.partition("\n\n")
    lines = [line.partition(":") for line in text.splitlines()[: None if reply.finished or cut else -1]]
    labelled = [(label.strip(" .*-").lower(), one_line(value)) for label, _, value in lines]
    wish = next((value for label, value in labelled if label == "wish"), "")
    read = [Ask(value, _kind(label, value)) for label, value in labelled if value and label not in _NO_ASKS]
    remark = next((r for label, _ in labelled for r in REMARKS if r == label and before is not None), None)
    remark = remark if remark == "insult" or not read else None
    return Intent(_faithful(list(dict.fromkeys(read)), message, before or "", wish), wish, remark)


def _kind(label: str, question: str) -> Kind:
    """English grammar shows a yes-or-no question, and one with options, better than a small model does."""
    kind: Kind = next((kind for kind in KINDS if kind == label), "fact")
    if detect(question) != "en" or kind in ("overview", "diff"):
        return kind
    options = not {"or", "vs", "versus"}.isdisjoint(tokens(question))
    if _INVERTED.match(question) and not options:
        return "yesno"
    if kind == "fact" and _SEVERAL.search(question):
        return "list"
    return "fact" if kind == "yesno" or (kind == "choice" and not options) else kind


def _faithful(read: list[Ask], message: str, before: str, wish: str) -> tuple[Ask, ...]:
    """A paraphrase shifts the meaning, so a short message keeps its words, but for slips and chatter."""
    kind = read[0].kind if read else "fact"
    as_typed = (Ask(message, _kind(kind, message)),)
    if not read or (kind in ("overview", "diff") and len(read) == 1) or detect(message) != "en":
        return as_typed
    own, known = terms(message) - terms(wish), terms(f"{message} {before}")
    rambles = len(message.split()) > thresholds.PLAIN_QUESTION
    free = rambles or bool(before or wish or read[1:]) or kind in ("howto", "choice")
    backed = [ask for ask in read if _adds_little(ask.question, known, thresholds.ADDED_WORDS * free)]
    if not backed or (len(backed) > 1 and not _are_apart(backed, own)):
        return as_typed
    said = " ".join(ask.question for ask in backed)
    exact = frozenset(t for t in own if t[0].isdigit() or t in _NEGATIONS) | (
        terms(" ".join(names(message))) & own
    )
    opening = [word for word in tokens(message)[:1] if word in _QUESTION_WORDS and not before]
    least = thresholds.KEPT_WORDS if free or len(split_sentences(message)) > 1 else thresholds.SAME_WORDS
    whole = (
        _share(own, frozenset(map(stem, tokens(said)))) >= least
        and _share(exact, terms(said)) == 1
        and set(opening) <= set(tokens(said))
    )
    if not (whole or rambles):
        return as_typed
    if len(backed) > MOST_ASKS:
        backed[MOST_ASKS - 1 :] = [Ask(" ".join(ask.question for ask in backed[MOST_ASKS - 1 :]))]
    return (Ask(backed[0].question, backed[0].kind, message),) if len(backed) == 1 else tuple(backed)


def _adds_little(question: str, known: frozenset[str], most: int) -> bool:
    """A few words may come in, but no number or name."""
    added = frozenset(term for term in terms(question) if not _is_among(term, known))
    invented = any(term[0].isdigit() for term in added) or terms(" ".join(names(question))) & added
    return not invented and len(added) <= most


def _are_apart(asks: list[Ask], own: frozenset[str]) -> bool:
    """Whether each has words of the message that no other has. Else the model has thought up more."""
    words = [frozenset(t for t in terms(ask.question) if _is_among(t, own)) for ask in asks]
    return all(mine.difference(*(other for other in words if other is not mine)) for mine in words)


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return sum(_is_among(term, whole) for term in part) / len(part) if part else 1


def _is_among(term: str, words: frozenset[str]) -> bool:
    """But for a slip of the finger."""
    return term in words or bool(term.isalpha() and difflib.get_close_matches(term, words, 1, 0.7))

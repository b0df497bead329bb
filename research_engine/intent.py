"""What a message asks for, as the model reads it: for a run, and for a turn of the chat."""

import difflib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, get_args

from research_engine import prompts, thresholds
from research_engine.errors import ContextOverflowError
from research_engine.inference.chat import Call, Reply
from research_engine.retrieval.language import detect
from research_engine.retrieval.words import names, terms
from research_engine.sources.readers.text import one_line

Kind = Literal["fact", "yesno", "list", "why", "howto", "choice", "overview", "diff"]
Remark = Literal["greeting", "thanks", "farewell", "identity", "insult", "shorter", "longer", "note"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REMARKS: tuple[Remark, ...] = get_args(Remark)
MOST_ASKS = 3
MESSAGE_CHARS = 1600  # its beginning and its end, which is where people put the question
REPLY_TOKENS = 130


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
    read = [Ask(value, kind) for label, value in labelled for kind in KINDS if kind == label and value]
    remark = next((r for label, _ in labelled for r in REMARKS if r == label and before is not None), None)
    remark = remark if remark == "insult" or not read else None
    return Intent(_faithful(list(dict.fromkeys(read)), message, before or "", wish), wish, remark)


def _faithful(read: list[Ask], message: str, before: str, wish: str) -> tuple[Ask, ...]:
    if not read or detect(" ".join(ask.question for ask in read)) != detect(message) != "en":
        return (Ask(message, read[0].kind if len(read) == 1 else "fact"),)
    if read[0].kind in ("overview", "diff") and len(read) == 1:
        return (Ask(message, read[0].kind),)
    own, known = terms(message) - terms(wish), terms(f"{message} {before}")
    backed = [ask for ask in read if _adds_nothing(ask.question, known)]
    if len(backed) > 1 and not _are_apart(backed, own):
        backed = []
    kept = terms(" ".join(ask.question for ask in backed))
    exact = {term for term in own if term[0].isdigit()} | (terms(" ".join(names(message))) & own)
    rambles = len(message.split()) > thresholds.PLAIN_QUESTION
    whole = _share(own, kept) >= thresholds.KEPT_WORDS and _share(frozenset(exact), kept) == 1
    if not backed or not (whole or rambles):
        return (Ask(message, read[0].kind),)
    if len(backed) > MOST_ASKS:
        backed[MOST_ASKS - 1 :] = [Ask(" ".join(ask.question for ask in backed[MOST_ASKS - 1 :]))]
    return (Ask(backed[0].question, backed[0].kind, message),) if len(backed) == 1 else tuple(backed)


def _adds_nothing(question: str, known: frozenset[str]) -> bool:
    """A word or two may come in, but no number or name."""
    added = frozenset(term for term in terms(question) if not _is_among(term, known))
    invented = any(term[0].isdigit() for term in added) or terms(" ".join(names(question))) & added
    return not invented and len(added) <= thresholds.ADDED_WORDS


def _are_apart(asks: list[Ask], own: frozenset[str]) -> bool:
    """Whether each has words of the message that no other has. Else the model has thought up more."""
    words = [frozenset(t for t in terms(ask.question) if _is_among(t, own)) for ask in asks]
    return all(mine.difference(*(other for other in words if other is not mine)) for mine in words)


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return sum(_is_among(term, whole) for term in part) / len(part) if part else 1


def _is_among(term: str, words: frozenset[str]) -> bool:
    """But for a slip of the finger."""
    return term in words or bool(term.isalpha() and difflib.get_close_matches(term, words, 1, 0.7))

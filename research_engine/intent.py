"""What a message asks for, as the model reads it: for a run, and for a turn of the chat."""

import difflib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, get_args

from research_engine import prompts, thresholds
from research_engine.errors import ContextOverflowError
from research_engine.inference.chat import Call, Reply
from research_engine.inference.odds import odds_among
from research_engine.retrieval.language import detect
from research_engine.retrieval.parts import part_in
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import STOP_WORDS, names, stem, terms, tokens
from research_engine.sources.readers.text import one_line
from research_engine.threads import in_thread

Kind = Literal["fact", "yesno", "list", "why", "howto", "choice", "overview", "versions"]
Remark = Literal["greeting", "thanks", "bye", "identity", "insult", "shorten", "expand", "note"]
Asking = Callable[[Call], Awaitable[Reply]]
KINDS: tuple[Kind, ...] = get_args(Kind)
REMARKS: tuple[Remark, ...] = get_args(Remark)
MOST_ASKS = 3
MESSAGE_CHARS = 1600  # its beginning and its end, which is where people put the question
REPLY_TOKENS = 130
BARE_WORDS = 3
_POINTERS = frozenset(
    "you your u ur it that this answer reply report summary more less shorter longer".split()
)
_QUESTION_WORDS = ("who", "when", "where", "why")
_SEVERAL = re.compile(r"\b(?:the|those|these) (?:two|three|four|five)\b|\beach of\b", re.I)
_OF_TWO = terms("compare comparison differ difference diff changed vs versus same two")
_OF_A_WHOLE = terms(
    """tell give need want write important say document file pdf paper report text source brief briefly short
    quick please whole words"""
)
_SUMMING_UP = terms("summarise summarize summary overview gist main key points takeaways bullet")
_THE_SOURCE = re.compile(
    r"\b(?:this|that|the|these|attached) (?:\w+ )?(?:document|file|pdf|paper|report|piece|article|post|text)",
    re.I,
)
_FORM = re.compile(r"\b(?:bullets?|points|words|table)\b", re.I)
_HOW_MUCH = re.compile(r"how (?:many|much|long|old|far|often|big)\b", re.I)
_NEGATIONS = ("not", "no", "never", "without")
_INVERTED = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|has|have|had|will|would|should) (?!(?:you|u)\b)", re.I
)


@dataclass(frozen=True)
class Ask:
    question: str
    kind: Kind = "fact"
    typed: str = ""  # the asker's own words, where the question has others. They are searched for too
    reworded: str = ""  # the model's words, where they were too free to be taken on trust


@dataclass(frozen=True)
class Intent:
    asks: tuple[Ask, ...]
    wish: str = ""


async def read_remark(message: str, ask: Asking) -> Remark | None:
    """What a chat's message is, if it asks nothing. Doubt means a question."""
    reply = await ask(Call(prompts.messages("route", message=_shortened(message)), 1, odds=True))
    odds = odds_among(reply, ("search", *REMARKS))
    best = max(REMARKS, key=lambda remark: odds.get(remark, 0))
    points = part_in(message) or not _POINTERS.isdisjoint(tokens(message)) or detect(message) != "en"
    if best in ("identity", "shorten", "expand") and not points and len(terms(message)) > BARE_WORDS:
        return None  # it has a subject of its own, and no word for us or our answer
    # To the model, any follow-up looks a little like a wish for more.
    least = thresholds.WANTS_MORE if best == "expand" and not part_in(message) else 0
    return best if odds.get("search", 1) < thresholds.ASKS_SOMETHING and odds[best] >= least else None


async def read_intent(message: str, ask: Asking, before: str = "") -> Intent:
    """A chat's message comes with what was said `before`."""
    values = {"message": _shortened(message), "before": f"Before: {before}\nNow: " if before else ""}
    try:  # with odds, for their temperature of 0
        reply = await ask(Call(prompts.messages("intent", **values), REPLY_TOKENS, odds=True))
    except ContextOverflowError:
        return Intent((Ask(message),))
    text, cut, _ = reply.text.partition("\n\n")
    lines = [line.partition(":") for line in text.splitlines()[: None if reply.finished or cut else -1]]
    labelled = [(label.strip(" .*-").lower(), one_line(value)) for label, _, value in lines]
    wish = next((value for label, value in labelled if label == "wish"), "")
    read = [
        Ask(question, _kind(label, question))
        for label, value in labelled
        for question in re.split(r"(?<=\?) (?=[A-Z][^?]*\?)", value)
        if question and label not in ("wish", "answer")
    ]
    asks = await in_thread(_faithful, list(dict.fromkeys(read)), message, before, wish)
    if asks[0].kind == "overview" and not (wish or part_in(message)) and _FORM.search(message):
        wish = message  # the model has begun to obey it, and not written it down
    return Intent(asks, wish)


def _shortened(message: str) -> str:
    half = MESSAGE_CHARS // 2
    return message if len(message) <= MESSAGE_CHARS else f"{message[:half]} … {message[-half:]}"


def _kind(label: str, question: str) -> Kind:
    """English grammar shows a yes-or-no question, and one with options, better than a small model does."""
    kind: Kind = next((kind for kind in KINDS if kind == label), "fact")
    if label == "summary" or (
        (part := part_in(question)) and len(terms(question) - terms(str(part))) <= 2 and label not in KINDS
    ):
        return "overview"
    if detect(question) != "en" or kind in ("overview", "versions"):
        return kind
    options = not {"or", "vs", "versus"}.isdisjoint(tokens(question))
    if _INVERTED.match(question) and not options:
        return "yesno"
    kind = "fact" if _HOW_MUCH.match(question) else kind
    if kind == "fact" and _SEVERAL.search(question):
        return "list"
    return "fact" if kind == "yesno" or (kind == "choice" and not options) else kind


def _faithful(read: list[Ask], message: str, before: str, wish: str) -> tuple[Ask, ...]:
    """A paraphrase shifts the meaning, so a short message keeps its words, but for slips and chatter."""
    if terms(message).isdisjoint(_OF_TWO) and detect(message) == "en":
        read = [ask for ask in read if ask.kind != "versions"]
    if _has_a_subject(message, wish):
        read = [Ask(a.question, _kind("why", a.question)) if a.kind == "overview" else a for a in read]
    kind = read[0].kind if read else "fact"
    as_typed = (Ask(message, _kind(kind, message)),)
    if not read or (kind in ("overview", "versions") and len(read) == 1) or detect(message) != "en":
        return as_typed
    own, known = terms(message) - terms(wish) - STOP_WORDS, terms(f"{message} {before}")
    rambles = len(message.split()) > thresholds.PLAIN_QUESTION
    free = rambles or bool(before or wish or read[1:]) or kind in ("howto", "choice")
    backed = [ask for ask in read if _adds_little(ask.question, known, thresholds.ADDED_WORDS * free)]
    if len(read) == 1 and _adds_little(read[0].question, known, thresholds.ADDED_WORDS):
        as_typed = (Ask(message, as_typed[0].kind, reworded=read[0].question),)
    if not backed or (len(backed) > 1 and not _are_apart(backed, message)):
        return as_typed
    said = " ".join(ask.question for ask in backed)
    exact = frozenset(t for t in own if t[0].isdigit() or t in _NEGATIONS) | (
        terms(" ".join(names(message))) & own
    )
    opening = [word for word in tokens(message)[:1] if word in _QUESTION_WORDS and not before]
    least = thresholds.KEPT_WORDS if free or len(split_sentences(message)) > 1 else thresholds.SAME_WORDS
    least = 0 if before and len(own) == 1 else least  # its one word may go, as in "Where is it going?"
    whole = (
        _share(own, frozenset(map(stem, tokens(said)))) >= least
        and _share(exact, terms(said)) == 1
        and set(opening) <= set(tokens(said))
        and (free or not _HOW_MUCH.match(message) or _HOW_MUCH.match(said))
    )
    if not (whole or rambles):
        return as_typed
    if len(backed) > MOST_ASKS:
        backed[MOST_ASKS - 1 :] = [Ask(" ".join(ask.question for ask in backed[MOST_ASKS - 1 :]))]
    return (Ask(backed[0].question, backed[0].kind, message),) if len(backed) == 1 else tuple(backed)


def _has_a_subject(message: str, wish: str) -> bool:
    """Other than a source as a whole, or a numbered part of it."""
    whole = part_in(message) or (_THE_SOURCE.search(message) and terms(message) & _SUMMING_UP)
    own = terms(message) - terms(wish) - _OF_A_WHOLE - _SUMMING_UP
    return len(own) > thresholds.ADDED_WORDS and not whole and detect(message) == "en"


def _adds_little(question: str, known: frozenset[str], most: int) -> bool:
    """A few words may come in, but no number or name."""
    added = frozenset(term for term in terms(question) if not _is_among(term, known))
    invented = any(term[0].isdigit() for term in added) or terms(" ".join(names(question))) & added
    return not invented and len(added) <= most


def _are_apart(asks: list[Ask], message: str) -> bool:
    """Whether each has words of the message that no other has. Else the model has thought up more, or has
    torn one question apart, as in "the average for 2018 and 2019"."""
    typed = terms(message)
    words = [frozenset(t for t in terms(ask.question) if _is_among(t, typed)) for ask in asks]
    own = [mine.difference(*(other for other in words if other is not mine)) for mine in words]
    if len(re.findall(r"(?:^|\band |\? )(?:wh(?!ile|ich|ose)\w+|how)\b", message, re.I)) >= len(asks) and any(
        own
    ):
        return True  # each was asked in so many words
    once = len(re.findall(r"\b(?:wh\w+|how)\b", message, re.I)) < 2 and message.count("?") < 2
    return all(own) and not (once and 2 * sum(map(len, own)) <= sum(map(len, words)))


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return sum(_is_among(term, whole) for term in part) / len(part) if part else 1


def _is_among(term: str, words: frozenset[str]) -> bool:
    """But for a slip of the finger."""
    return term in words or bool(term.isalpha() and difflib.get_close_matches(term, words, 1, 0.7))

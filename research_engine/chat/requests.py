"""Part a message into the things that it asks for."""

import re
from collections.abc import Callable, Iterator

from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import terms

MOST_PARTS = 3
_ASKING = r"(?:wh(?:o|om|ose|at|en|ere|ich|y)|how)(?:['’]?s)?"
_VERBS = "tell|give|explain|describe|list|name|write|show|summari[sz]e|compare|recommend|suggest|find|help"
_OPENING = rf"(?:{_ASKING}|(?:can|could|would|do) you|i (?:also )?(?:need|want)|need|{_VERBS})\b"
_REQUEST = re.compile(rf"[?？]$|^{_OPENING}|\bi(?: could use|(?:['’]d| would) like to know)\b", re.I)
_ASIDE = (
    r"(?:also|by the way|btw|oh|plus|separately|unrelated(?:ly)?|while (?:you|we)['’]re at it|"
    r"on (?:a|an|another) (?:\w+ )?note)"
)
_JOINT = re.compile(
    # before what opens a request
    rf"(?:,? (?:oh )?(?:and|as well as),? (?:(?:{_ASIDE}|then|please),? |(?:\w+ ){{1,3}}\w+, )*"
    rf"|, {_ASIDE},? |, then |; | / )(?!whose)(?={_OPENING})| {_ASIDE},? (?={_ASKING}\b)"
    # before anything
    r"|(?<=\?) +| \+ |,? btw,? |, (?:(?:and )?also|plus),? |(?:^|(?<=[ :]))\(?[123]\) "
    rf"|(?<=[a-z\"”]), (?=(?:can|could) you (?:also )?(?:{_VERBS}))",
    re.I,
)
_LEAD_IN = re.compile(
    r"^(?:(?:two|three|a few|a couple of|quick) [\w ]{1,40}: )?"
    rf"(?:(?:{_ASIDE}|and|but|so|then|please|hi|hello|hey|thanks|thank you|ok|okay|great)\b[,:!]? )*"
    r"(?=\S+ )",
    re.I,
)
# As in "I'd be grateful if you could tell me which…".
_COURTESY = re.compile(
    r"^(?:i|do you|would you|can you|could you|my|besides)\b.{0,50}?"
    rf"\b(?:know|tell(?:ing)? me|remind me|find(?: out)?|wonder(?:ing)?|question is),? (?={_ASKING}\b)",
    re.I,
)


def is_request(text: str) -> bool:
    return bool(_REQUEST.search(text))


def requests_in(message: str, is_pleasantry: Callable[[str], object]) -> tuple[list[str], str]:
    """What the message asks for, one thing each; and its other statements, which they may refer to."""
    sentences = [s for s in split_sentences(message) if not is_pleasantry(s)] or [message]
    asked, statements = [], []
    for sentence in sentences:
        pieces = [_COURTESY.sub("", _LEAD_IN.sub("", piece)) for piece in _apart(sentence)]
        for piece in pieces:
            # Beside a request, a few bare words are another one.
            if is_request(piece) or (any(map(is_request, pieces)) and not _is_chatter(piece)):
                asked.append(piece[0].upper() + piece[1:])
            else:
                statements.append(piece)
    if not asked:
        return [" ".join(sentences)], ""
    last = " ".join(asked[MOST_PARTS - 1 :])
    return [*asked[: MOST_PARTS - 1], *filter(None, [last])], " ".join(statements)


def _apart(sentence: str) -> Iterator[str]:
    """In "When and where was it built?" the first piece is no question, so nothing is parted there."""
    start = 0
    for joint in _JOINT.finditer(sentence):
        piece, rest = sentence[start : joint.start()].strip(), sentence[joint.end() :]
        if not piece or piece.endswith(":"):  # "Two things:"
            start = joint.end()
        elif len(piece.split()) >= 3 and len(rest.split()) >= 3:
            yield piece + "?" * (sentence.endswith("?") and not piece.endswith("?"))
            start = joint.end()
    yield sentence[start:].strip() or sentence


def _is_chatter(piece: str) -> bool:
    return not terms(piece) or bool(re.search(r"\b(?:i|my|we|thanks?)\b", piece, re.I))

"""The guard and the planner: whether a message is abuse, small talk, or something to look up.

Wording decides the plain cases, and the nearest examples by the embedder the rest. No chat model is asked.
"""

import functools
import re
import statistics
import tomllib
from importlib import resources

from research_engine import thresholds
from research_engine.chat.insults import addresses_the_assistant, as_spoken, insults
from research_engine.chat.requests import is_request
from research_engine.inference.encoders import Similarity
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import STOP_WORDS, names, tokens

_EXCLAIMS = re.compile(r"(?!(?:.*, )?(?:who|wh[ey]|which|how|what (?!an? )))(?:\S+ ){3,}[^?]*$")
_ABOUT_ONESELF = re.compile(r"\b(?:i'm|i am|my)\b")
_ABOUT_OTHERS = re.compile(r"\b(?:he|she|they|him|her|them|his|their)\b", re.I)
_SWEARING = re.compile(
    r"\b(?:(?:(?<=who )|(?<=what )|(?<=when )|(?<=where )|(?<=why )|(?<=how ))the (?:hell|heck|fuck)|"
    r"(?:god)?damn(?:ed|it| it)?|fucking|freaking|frigging|ffs)\b[,!]? ?|^(?:shit|fuck)[,.!] ",
    re.I,
)
_SOCIAL = {
    "thanks": "thanks thank thx ty tysm ta cheers appreciate appreciated ok okay cool great perfect "
    "awesome got danke merci gracias 谢谢",
    "farewell": "bye goodbye see cya ttyl later farewell night tschuss adios revoir 再见",
    "greeting": "hi hello hey hiya sup yo howdy greetings morning afternoon evening doing going "
    "hallo guten bonjour salut hola 你好",
}
_SOCIAL_FILLER = frozenset(
    """good well nice lot very again all today help helpful helped friend mate buddy bot assistant re m ve d u
    ya catch g gotta go time up day hope everyone really just now soon tomorrow tag morgen vielen schon
    au beaucoup muchas""".split()
)


@functools.cache
def _examples() -> dict[str, list[str]]:
    return tomllib.loads(resources.files(__package__).joinpath("examples.toml").read_text(encoding="utf-8"))


def without_swearing(message: str) -> str:
    """It would only mislead the search."""
    return _SWEARING.sub("", message).strip() or message


class Intents:
    def __init__(self, similarity: Similarity | None) -> None:
        self._similarity = similarity

    def is_abuse(self, message: str) -> bool:
        """Only what is aimed at the assistant."""
        spoken = as_spoken(message)
        clauses = dict.fromkeys([spoken, *re.split(r"(?<=[.!?;])\s+|, (?:or|but) ", spoken)])
        return insults(spoken) or any(map(self._sounds_abusive, clauses))

    def _sounds_abusive(self, clause: str) -> bool:
        """A remark about the assistant needs less likeness than a question to it, or a remark on anything."""
        signs = addresses_the_assistant(clause) + bool(_EXCLAIMS.match(clause))
        if not signs or _ABOUT_ONESELF.search(clause):
            return False
        return self._nearest(clause, thresholds.ABUSE_LIKENESS[signs]) == "abuse"

    def small_talk(self, message: str) -> str | None:
        """Its kind, if the message is nothing else."""
        kinds = [self.pleasantry(sentence) for sentence in split_sentences(message)]
        if len(kinds) > 1 and kinds[0] and not (all(kinds) or self._asks(message)):
            return kinds[0]
        return kinds[-1] if kinds and all(kinds) else None

    def pleasantry(self, sentence: str) -> str | None:
        if _ABOUT_OTHERS.search(sentence):  # "What did he see?" has no word but a farewell's
            return None
        words = set(tokens(sentence)) - STOP_WORDS - _SOCIAL_FILLER
        kinds = {kind: words & set(cues.split()) for kind, cues in _SOCIAL.items()}
        if words == set().union(*kinds.values()) and (
            words or re.match(r"how (?:are|r) (?:you|u)\b", sentence, re.I)
        ):
            return next((kind for kind, found in kinds.items() if found), "greeting")
        if len(" ".join(names(sentence)).split()) > 1 or len(words) > 6:
            return None
        hinted = any(kinds.values()) and not is_request(sentence)
        nearest = self._nearest(
            sentence, thresholds.CHATTER_LIKENESS if hinted else thresholds.SMALL_TALK_LIKENESS
        )
        if nearest == "about" and not addresses_the_assistant(as_spoken(sentence)):  # "Who are they?"
            return None
        return nearest if nearest not in ("abuse", "other") else None

    def _asks(self, message: str) -> bool:
        """Whether anything in a message that opens with a pleasantry is more than chatter."""
        return self._similarity is None or any(
            not self.pleasantry(sentence)
            and (names(sentence) or self._nearest(sentence, thresholds.CHATTER_LIKENESS) in (None, "other"))
            for sentence in split_sentences(message)
        )

    def _nearest(self, text: str, least: float) -> str | None:
        """By the mean cosine of each kind's two nearest examples."""
        if (model := self._similarity) is None:
            return None
        likeness = {
            kind: statistics.fmean(sorted(model.similarity(text, example) for example in examples)[-2:])
            for kind, examples in _examples().items()
        }
        kind = max(likeness, key=likeness.__getitem__)
        return kind if likeness[kind] >= least else None

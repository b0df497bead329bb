"""The guard and the planner: whether a message is abuse, small talk, or something to look up.

Wording decides the plain cases, and the nearest examples by the embedder the rest. No chat model is asked.
"""

import functools
import re
import statistics
import tomllib
from importlib import resources

from research_engine import thresholds
from research_engine.inference.encoders import Similarity
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import STOP_WORDS, names, tokens

_NAME_CALLED = (
    r"(?:idiot|moron|imbecile|dumbass|asshole|arsehole|jackass|bastard|bitch|loser|dimwit|halfwit|nitwit|dummy|"
    r"retard|cretin|prick|dickhead|fucker|motherfucker|clown|fool|jerk|arschloch|trottel|connard|idiota)s?"
)
_INSULT = (
    rf"(?:{_NAME_CALLED}|stupid\w*|dumb\w*|idiotic|moronic|useless|worthless|pathetic|incompetent|brainless|"
    r"clueless|garbage|trash|junk|shit\w*|crap\w*|a joke|a waste|a disgrace|a failure|the worst|terrible|awful|"
    r"hopeless|dumm\w*|nutzlos\w*)"
)
_MACHINE = r"(?:(?:chat)?bot|assistant|ai|machine|program|robot)"
_FILLER = r"(?:(?:so|such|really|just|an?|the|this|that|very|always|\w+ly|complete|total|absolute|utter|damn|\w*fucking|little|piece|pile|of|most|being) )*"
_ABUSE = re.compile(
    rf"\b(?:(?:you|u)(?:'re| are| r)?|are you|du(?: bist)?|your (?:answers?|replies) (?:is|are)|this {_MACHINE} is) {_FILLER}{_INSULT}\b"
    rf"|(?:^|[,.!?] |hey |listen )(?:\w+ )??{_NAME_CALLED}(?:[,.!?]|$)(?<!\ban idiot.)"
    rf"|(?:^|[,.!?] |hey ){_FILLER}{_INSULT} {_MACHINE}(?:[,.!?]|$)"
    r"|\b(?:fuck|screw|damn|hate) (?:you|u|off|yourself)\b|\bpiss off\b|\byou suck\b|\bstfu\b|\bkill yourself\b"
    r"|(?:^|[,.!?] |just |oh |please )(?:shut (?:the \w+ )?up|go to hell|drop dead|get lost|go die)\b"
    r"|halt(?:'s| die| das) (?:maul|klappe)|ta gueule|闭嘴|你[是个真这]*(?:笨蛋|白痴|废物|垃圾)"
)
_QUOTED = re.compile(r"[\"“«][^\"“”«»]*[\"”»]|(?<!\w)['‘].*?['’](?!\w)")
_ADDRESSES = re.compile(rf"\b(?:you|your|yourself|u|(?:this|an?) {_MACHINE}|this (?:thing|software))\b")
_SWEARING = re.compile(
    r"\b(?:the (?:hell|heck|fuck)|(?:god)?damn(?:ed|it| it)?|fucking|freaking|frigging|ffs|wtf)\b[,!]? ?|^(?:shit|fuck)[,.!] ",
    re.I,
)
_SOCIAL = {
    "thanks": "thanks thank thx cheers appreciate appreciated danke merci gracias 谢谢 ok okay cool great perfect awesome got",
    "farewell": "bye goodbye see later farewell tschuss adios revoir 再见",
    "greeting": "hi hello hey hiya howdy greetings morning afternoon evening doing going hallo guten bonjour salut hola 你好",
}
_SOCIAL_FILLER = frozenset(
    """good well nice lot very again all today help helpful helped friend bot assistant re m ve d u up day hope
    everyone really just now soon tomorrow tag morgen vielen schon au beaucoup muchas please""".split()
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
        """Only what is aimed at the assistant. Words in quotation marks are being asked about."""
        spoken = _QUOTED.sub("that", message.lower()).replace("’", "'")
        clauses = re.split(r"(?<=[.!?;])\s+", spoken)
        return bool(_ABUSE.search(spoken)) or any(
            _ADDRESSES.search(clause) and self._nearest(clause, thresholds.ABUSE_LIKENESS) == "abuse"
            for clause in dict.fromkeys([spoken, *clauses])
        )

    def small_talk(self, message: str) -> str | None:
        """Its kind, if the message is nothing else."""
        kinds = [self.pleasantry(sentence) for sentence in split_sentences(message)]
        return kinds[-1] if kinds and all(kinds) else None

    def pleasantry(self, sentence: str) -> str | None:
        words = set(tokens(sentence)) - STOP_WORDS - _SOCIAL_FILLER
        kinds = {kind: words & set(cues.split()) for kind, cues in _SOCIAL.items()}
        if words == set().union(*kinds.values()) and (
            words or re.match(r"how (?:are|r) (?:you|u)\b", sentence, re.I)
        ):
            return next((kind for kind, found in kinds.items() if found), "greeting")
        if len(" ".join(names(sentence)).split()) > 1 or len(words) > 6:
            return None
        nearest = self._nearest(sentence, thresholds.SMALL_TALK_LIKENESS)
        return nearest if nearest not in ("abuse", "other") else None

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

"""Words, stems and names."""

import functools
import re
import unicodedata

import snowballstemmer

from research_engine.core.thresholds import SAME_WORDS

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
CODE_SPAN = re.compile("`([^`]+)`")
_TOKEN = re.compile(rf"[{CJK}]+|\d+(?:[.,]\d+)*|[^\W\d_{CJK}]+")
_IS_CJK = re.compile(f"[{CJK}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_](?:[\w&-]|['’](?!s\b)|\.(?=\w))*")
_LONGEST_WORD = 100  # the stemmer's time grows by the square of a word's length
_NAME_JOINERS = frozenset(["of", "the", "de", "la", "le", "von", "van", "der", "du", "del", "da", "di", "al"])

STOP_WORDS = frozenset(
    """a about after also although am among an and any are as at be because been being between both but by
    can could did do does during each for from had has have having he her here hers him his how however
    i if in into is it its itself many may me might much my of on one or other our s shall she should
    since so some such t than that the their them then there therefore these they this those though
    through thus to upon us very was we were what when where whereas whether which while who whom whose
    why will with within would yes you your additionally furthermore moreover overall""".split()
)


def fold(text: str) -> str:
    """Lower case without accents."""
    return (
        text.lower()
        if text.isascii()
        else unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())))
    )


def tokens(text: str) -> list[str]:
    """Folded words. Chinese, Japanese and Korean are cut into overlapping pairs of characters."""
    found: list[str] = _TOKEN.findall(fold(text))
    if not _IS_CJK.search(text):
        return found
    return [
        piece
        for token in found
        for piece in (
            [token[i : i + 2] for i in range(max(1, len(token) - 1))] if _IS_CJK.match(token) else [token]
        )
    ]


def stem(word: str) -> str:
    return _stem(word) if len(word) <= _LONGEST_WORD else word


@functools.lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))  # a stemmer is not thread-safe


def terms(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    return frozenset(stem(token) for token in tokens(text) if token not in STOP_WORDS)


def overlap(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def same_words(one: frozenset[str], other: frozenset[str]) -> bool:
    """Two sentences that differ in a number or a negation are not the same, however alike."""
    numbers = any(term[0].isdigit() or term in ("not", "no", "never") for term in one ^ other)
    return not numbers and len(one & other) >= SAME_WORDS * len(one | other)


def names(sentence: str) -> list[str]:
    """Runs of capitalised words. The sentence's first word counts only as part of a longer run."""
    runs: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(sentence):
        if runs[-1] and sentence[runs[-1][-1].end() : word.start()] not in (
            " ",
            ". " * (len(runs[-1][-1][0]) == 1),
        ):
            runs.append([])
        capital = word[0][0].isupper() and (bool(runs[-1]) or word[0].lower() not in STOP_WORDS)
        if capital or (runs[-1] and word[0] in _NAME_JOINERS):
            runs[-1].append(word)
        elif runs[-1]:
            runs.append([])
    found, first_word = [], len(re.split(r"\w", sentence, maxsplit=1)[0])
    for run in runs:
        while run and not run[-1][0][0].isupper():
            run.pop()
        if len(run) > 1 or (run and (run[0].start() > first_word or not run[0][0][1:].islower())):
            found.append(sentence[run[0].start() : run[-1].end()])
    return list(dict.fromkeys(found))

"""Sentence boundaries, as offsets."""

import re
from collections.abc import Iterator

from research_engine.core.thresholds import QUOTE_CHARS

Span = tuple[int, int]

_END = re.compile(r"""[.!?…]["'”’“»)\]]{0,3}(?:\[\d{1,3}\]){0,5}[⁰¹²³⁴-⁹]{0,3}(?=\s)|[。！？]["”’」』）]?""")
_NEXT = re.compile(r"\s*(\S{0,20})")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(\[\"“.-])(?:[^\W\d_]|Mrs?|Ms|Drs?|Prof|St|Mt|Ft|Jr|Sr|Gen|Col|Lt|Sgt|Capt|Rev|Hon|Sen|Gov|Rep|"
    r"vs|cf|ca|approx|al|[Ff]igs?|[Vv]ol|pp|[Ee]q|Ph|Bros|Nr|bzw|vgl|ggf|evtl|inkl|sog|Abs|Mio|Mrd|Hr|Fr)$"
)
_BEFORE_NUMBER = re.compile(r"\b(?:[Nn]os?|Art|Sec|Ch|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)$")
_GERMAN_ORDINAL = re.compile(
    r"\b(?:[Aa]m|[Ii]m|vom|zum|zur|beim|[Dd]e[rmns]|[Dd]ie|[Dd]as|seine[mnrs]?) \d{1,3}$"
)
_AFTER_ORDINAL = re.compile(
    r"(?:Januar|Februar|März|Mai|Juni|Juli|Oktober|Dezember|Jahrhundert|Jh)s?\b|(?:April|August|September|November)\b"
)
_IDENTIFIER = re.compile(r"[a-z]+[_A-Z]|[a-z]\w+\.\w\w|\w+\(\)")
_LEANS_BACK = re.compile(
    r"(?:(?:However|Thus|Also|Then|Later|But|So|In \w+|For example|\w+ly),? )?"
    r"(?:he|she|it|they|his|her|its|their|this|these|those|such|that|both|"
    r"the (?:latter|former)|otherwise|instead|er|sie|diese[rsmn]?)\b",
    re.I,
)


def leans_back(sentence: str) -> bool:
    """Whether a sentence opens with a word that points at the one before it."""
    return bool(_LEANS_BACK.match(sentence))


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The sentences of one paragraph, trimmed. One too long to quote is cut at its pauses."""
    end = len(text) if end is None else end
    for mark in _END.finditer(text, start, end):
        if _is_boundary(text, mark, start, end):
            yield from bounded_spans(text, start, mark.end())
            start = mark.end()
    yield from bounded_spans(text, start, end)


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _is_boundary(text: str, mark: re.Match[str], start: int, end: int) -> bool:
    if mark[0][0] in "。！？":
        return True
    ahead = _NEXT.match(text, mark.end(), end)
    following = ahead[1] if ahead else ""
    before = text[max(start, mark.start() - 20) : mark.start()]
    if following[:1].islower() and not _IDENTIFIER.match(following):
        return False
    if before.endswith(" .."):  # words left out, as in "ALTER TABLE ... FORCE"
        return False
    if mark[0] != ".":
        return not following.startswith("(")
    if re.match(r"(?:[A-Z]+[-–]?)?\d", following) and _BEFORE_NUMBER.search(before):
        return False
    if re.search(r"(?<![\d.,])\d{1,2}$", before) and (
        _AFTER_ORDINAL.match(following) or before.strip().isdigit()
    ):
        return False
    if _GERMAN_ORDINAL.search(before):
        return False
    return following in ("The", "It", "This", "He", "She", "They") or not _ABBREVIATION.search(before)


def bounded_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """The stretch without its outer white space, in pieces no longer than a quote may be."""
    while start < end:
        if text[start].isspace():
            start += 1
            continue
        stop = min(end, start + QUOTE_CHARS)
        if stop < end:
            pauses = (
                text.rfind(pause, start + QUOTE_CHARS // 4, stop) for pause in ("; ", "\n", ", ", "，", " ")
            )
            stop = next((pause + 1 for pause in pauses if pause > 0), stop)
        yield start, start + len(text[start:stop].rstrip())
        start = stop

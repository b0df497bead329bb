"""Checks that need no model: numbers, units, dates, names, commands, order, negation and hedges."""

import itertools
import re
from collections.abc import Sequence

from research_engine.checking.figures import in_figures_of, without_bounds, wrong_figure
from research_engine.checking.qualifiers import lost_hedge, lost_negation
from research_engine.checking.quantities import MONTHS, dates
from research_engine.retrieval.language import COMMON_WORDS, detect
from research_engine.retrieval.words import CODE_SPAN, STOP_WORDS, names, stem, tokens

_LONE_SUBJECT = re.compile(
    r"^(?!Once|Unless|Until|Often|First|Later)([A-Z][a-z]+)(?<!ing)"
    r"(?:['’]s| (?:is|was|has|had)|(?<![^aeious]s) [a-z]+ed)\b"
)
# A sentence's first word is no part of the name after it in "Use COPY" or "Critics of Brill".
_FIRST_WORD = re.compile(
    r"^(?:[A-Z][a-z]+ (?:of |the |(?=\w+[A-Z_]))|(?:Under|Over|Without|Before|Unlike|Only|Use|Using|Choose) )"
)
_IDENTIFIER = re.compile(r"\b[A-Za-z]\w*_\w+|\b[a-z]\w+(?:\.[a-z_]\w+)+|\b\w+(?=\(\))|__\w+__")
_LABEL = re.compile(r"^[^.:]{1,80}: (?=\w)")
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_EITHER_WAY = re.compile(r"--\[no-\]([\w-]+)")
_ORDER = re.compile(r"\b(before|after) (?:(?:the|an?|you|it|is) )*(\w+)", re.I)
_SCALES = ("Celsius", "Fahrenheit")  # checked as units


def mismatch(
    claim: str, evidence: Sequence[str], own: Sequence[str] = (), *, subjects: bool = True
) -> str | None:
    """What the claim states that the evidence does not. `own` is its words without the headings."""
    whole = " \n".join(evidence)
    if problem := novelty(claim, evidence, subjects=subjects):
        return problem
    if words := _swapped_order(claim, whole):
        return f"the evidence has the opposite of “{words}”"
    said, source = without_bounds(in_figures_of(claim, evidence)), without_bounds(" \n".join(own or evidence))
    return lost_negation(_LABEL.sub("", said), without_bounds(whole)) or lost_hedge(said, source)


def novelty(claim: str, evidence: Sequence[str], *, subjects: bool = True) -> str | None:
    """A figure, date, name or command that the evidence lacks. A capital at the start proves nothing, so a
    lone word before the verb is taken for a name only with `subjects`, where no model reads it."""
    whole = " \n".join(evidence)
    if problem := wrong_figure(claim, evidence):
        return problem
    for date in dates(claim):
        if not any(map(date.is_backed_by, dates(whole))):
            return f"the evidence does not give the date “{date.text}”"
    if name := _unknown_code(claim, whole) or _unknown_name(_prose(claim, evidence), whole, subjects):
        return f"the evidence does not name “{name}”"
    return None


def figures_beyond(claim: str, texts: Sequence[str]) -> list[str]:
    """Those in digits that no text has just so. A rounded one counts, since it may be the model's own sum."""
    known = {token.replace(",", "") for text in texts for token in tokens(text)}
    return [token for token in tokens(claim) if token[0].isdigit() and token.replace(",", "") not in known]


def _prose(claim: str, evidence: Sequence[str]) -> str:
    """Capitals in a label, as in "Disk Space: it needs more", make no names."""
    plain = re.sub(r"`|\bFY(?=[ '’]?\d)", "", in_figures_of(claim, evidence))
    label = _LABEL.match(plain)
    return f"{label[0].lower()}{plain[label.end()].lower()}{plain[label.end() + 1 :]}" if label else plain


def _unknown_code(claim: str, evidence: str) -> str | None:
    """A word or an option between backticks. The case of an option counts, and a <placeholder> is free."""
    code = re.sub(r"<[^<>]*>", " ", " ".join(CODE_SPAN.findall(claim)))
    evidence = _EITHER_WAY.sub(r"--\1 --no-\1", evidence)
    options, words = set(_OPTION.findall(evidence)), set(tokens(evidence))
    unknown = [option for option in _OPTION.findall(code) if option not in options]
    return next(iter(unknown + [word for word in tokens(code) if word not in words]), None)


def _swapped_order(claim: str, evidence: str) -> str | None:
    stated = {(when.lower(), stem(what.lower())) for when, what in _ORDER.findall(evidence)}
    for found in _ORDER.finditer(claim):
        when, what = found[1].lower(), stem(found[2].lower())
        if (when, what) not in stated and ("after" if when == "before" else "before", what) in stated:
            return found[0]
    return None


def _unknown_name(claim: str, evidence: str, subjects: bool) -> str | None:
    language = detect(claim)
    for identifier in _IDENTIFIER.findall(claim):
        if not all(part.lower() in evidence.lower() for part in identifier.split(".")):
            return str(identifier)
    known = set(tokens(evidence))
    known |= {stem(word) for word in known} | {_initials(name) for name in names(f"- so {evidence}")}
    acronyms = {found.replace(".", "").lower() for found in re.findall(r"\b(?:[A-Z]\.?){2,}", evidence)}
    known |= acronyms
    same_language = language == detect(evidence)
    for name in [*names(claim), *_LONE_SUBJECT.findall(claim) * subjects]:
        name = _FIRST_WORD.sub("", name) if claim.startswith(name) else name
        words = [w for w in name.split() if w not in (*MONTHS, *_SCALES) and not w[0].islower()]
        if language == "de" or not same_language:
            # Every German noun has a capital, and translation changes names; acronyms stay.
            words = [word for word in words if word.lower() not in COMMON_WORDS.get(language, ())]
            if len(words) > 1 and not any(_is_known(token, known) for token in tokens(" ".join(words))):
                return name  # several capitals in a row are a name even so
            words = [word for word in words if not word[1:].islower() and "-" not in word]
        for pair in itertools.pairwise(list(words)):  # "United States" is known from "U.S."
            if _initials(" ".join(pair)) in acronyms:
                words = [word for word in words if word not in pair]
        words = [word for word in words if not _is_spelled_out(word, evidence)]
        wanted = [t for t in tokens(" ".join(words)) if t not in STOP_WORDS and len(t) > 1 and t.isalpha()]
        if _initials(name) not in acronyms and not all(_is_known(token, known) for token in wanted):
            return name
    return None


def _is_spelled_out(word: str, evidence: str) -> bool:
    """As CEO is by "chief executive officer"."""
    if not re.fullmatch("[A-Z]{3,6}", word):
        return False
    return bool(
        re.search(r"\b" + r"[ -](?:of |and )?".join(rf"{c}[a-z]{{3,}}" for c in word), evidence, re.I)
    )


def _initials(name: str) -> str:
    letters = "".join(word[0] for word in re.split(r"[ .-]+", name) if word[:1].isupper()).lower()
    return letters if len(letters) > 1 else name


def _is_known(word: str, known: set[str]) -> bool:
    """Allows for an adjective made from a name, as in Australia and Australian."""
    if word in known or stem(word) in known:
        return True
    endings = ("n", "an", "ian", "ese", "ish", "i")
    forms = ((word + end, word.removesuffix(end), word.removesuffix(end) + "a") for end in endings)
    return len(word) > 4 and any(known.intersection(spellings) for spellings in forms)

"""A model's reply as plain, whole sentences: no markup, citation, link or repeat."""

import json
import re
from collections.abc import Sequence
from typing import Any

from research_engine.records import Passage
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.pointers import points_elsewhere, without_references
from research_engine.retrieval.sentences import split_sentences
from research_engine.retrieval.words import overlap, terms
from research_engine.sources.readers.text import clean

_CITATION = re.compile(
    r"(?<!\s)\s*+(?:(?<![\w)\]])\[\^?\d+(?:\s*[,–-]\s*\d+)*\]|(?<=\w)\[\d+\](?=[.,;\[]|$)|【[^【】]*】|"
    r"[(\[]Sources?:? [^)\]]{0,600}+[)\]])(?:\[\d+\])*",
    re.I,
)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^)]{0,2000}+\)")
_ADDRESS = re.compile(r"(?<!\s)\s*+[(<]?\b(?:https?://|www\.)[^\s)>]*[^\s)>.,;][)>]?")
_MARKUP = re.compile(
    r"^\s*(?:[-*•>]|\d+[.)])\s+|^\s*(?:Answer|A|The answer (?:to \w+ question )?is):\s*|\*\*(?=\w)|"
    r"(?<=[\w:.)])\*\*|`"
)
_PREAMBLE = re.compile(
    r"^(?:(?:According to|Based on|As (?:stated|mentioned) in) the (?:\w+ )?(?:text|passage|information|"
    r"sources?|context)(?: provided| given)?,"
    r"|(?:The (?:\w+ )?(?:text|passage)|It) (?:also )?(?:states|says|mentions|explains|notes) that) (\w)",
    re.I,
)
_QUOTED = re.compile(r'^["“]([^"“”]*)["”]?$')  # a whole reply, as if it were speech
_PLACE = re.compile(r"^.* › [^›]*?: ")  # the headings that the evidence was shown under, copied along
_NOTE = re.compile(r" ?[(\[](?:see |refer to )?Notes? \d[^)\]]{0,600}+[)\]]|\bNote(?: \d+)?\**:\** ?")
_BRACKETED = re.compile(r"(?<!\S)\[[^\W\d]+(?: [^\W\d]+)+\]")  # the writer's stand-in for what it left out
_LABELLED = re.compile(r"((?:(?:[^\s.:,]+|vs\.) ){0,7}[^\s:,]+): ([A-Z].*)")
_ABOUT_THE_TEXT = re.compile(
    r"(?:\w+, )?(?:(?:the|this) (?:text|passage|summary|topic)|it) (?:also )?"
    r"(?:discusses|mentions|explains|highlights|is about)\b",
    re.I,
)
_CONNECTIVE = re.compile(
    r"^(?:However|Additionally|Furthermore|Moreover|Also|Therefore|Thus|Finally|Lastly|Next|Then|Similarly|Instead|"
    r"In (?:addition|contrast|conclusion|summary)|On the other hand|For (?:example|instance)|"
    r"As a result), (\w)"
)
_WHOLE = re.compile(r"(?:[^\d\s][.!?]|\d{4}\.|[。！？])[\"”’)]?$")  # "is 3." may be the start of 3.5
_DECLINE = re.compile(
    r"\b(?:text|passage|information|context|sources?|evidence|answer)\b.{0,40}\b(?:does(?: not|n't)|"
    r"do(?: not|n't)|is(?: not|n't)) "
    r"(?:\w+ly )?(?:mention|provid|specif|contain|say|state|give|includ|indicat|availab|answer)"
    r"|\bnot (?:\w+ly )?(?:mentioned|specified|provided|stated|given|found)(?: in the (?:\w+ )?(?:text|"
    r"passage|information|sources?)|\W*$)"
    r"|\bthere is no (?:\w+ )?(?:information|mention)\b|\bI (?:do not|don't|cannot|can't|am unable)\b|"
    r"\bI'm sorry\b",
    re.I,
)


def claims_in(text: str, evidence: Sequence[Passage] = (), *, finished: bool = True) -> list[str]:
    """A sentence that says the evidence has no answer is left out, unless the evidence itself speaks so."""
    found, quoted = [], "".join("".join(passage.quote.split()) for passage in evidence)

    def known_address(address: re.Match[str]) -> str:
        return address[0] if address[0].strip(" (<>)") in quoted else ""

    for line in re.sub(r"```.*?(?:```|$)", "\n", clean(text), flags=re.S).split("\n"):
        line = _ADDRESS.sub(known_address, _CITATION.sub("", _LINK.sub(r"\1", _MARKUP.sub("", line))))
        line = _QUOTED.sub(r"\1", line.strip())
        if not line.lstrip().startswith("#") and ">>> " not in line:  # a heading or pasted code is no claim
            found += split_sentences(" ".join(line.split()))
    if found and not finished and not _WHOLE.search(found[-1]):
        found.pop()
    plain = (_PREAMBLE.sub(lambda opening: opening[1].upper(), _PLACE.sub("", s)) for s in found)
    statements = (s for s in plain if re.search(r"[^\W\d]|^\d[^.]*\.?$", s) and not s.endswith((":", "?")))
    claims = dict.fromkeys(s for s in statements if not _ABOUT_THE_TEXT.match(s))
    return [s for s in claims if not declines(s) or any(declines(passage.quote) for passage in evidence)]


def report_claims(text: str, evidence: Sequence[Passage], *, finished: bool) -> list[str]:
    """The same, from a writer who was shown numbered notes, and likes to put a label before a sentence."""
    known = terms(" ".join(map(with_context, evidence)))
    claims = claims_in(without_references(_NOTE.sub("", text)), evidence, finished=finished)
    quoted = " ".join(passage.quote for passage in evidence)
    whole = (claim for claim in claims if all(gap in quoted for gap in _BRACKETED.findall(claim)))
    return [_unlabelled(claim, known) for claim in whole if not points_elsewhere(claim)]


def _unlabelled(claim: str, known: frozenset[str]) -> str:
    """A label stays only where it is the sentence's subject, or opens a list."""
    if not (found := _LABELLED.match(claim)):
        return claim
    label, rest = found.groups()
    if verb := re.match(r"(?:This|These|It|They) ((?:is|are|can|has|have) .*)", rest):
        return f"{label} {verb[1]}"
    needed = leans_back(rest) or (terms(label) <= known and overlap(terms(label), terms(rest)) < 0.5)
    lists = rest.count(",") >= 2 and label.split()[-1].islower()
    return claim if needed or lists else rest


def first_json(text: str) -> Any:
    """The object that starts at the first brace, whatever prose or fence is around it."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None


def plain_line(text: str) -> str:
    """The first line of a reply, without quotation marks around it."""
    return " ".join(clean(text).strip().partition("\n")[0].split()).strip('"“”')


def without_connective(sentence: str) -> str:
    """For a sentence that the reader will not see after the one it was written to follow."""
    return _CONNECTIVE.sub(lambda opening: opening[1].upper(), sentence)


def declines(sentence: str) -> bool:
    """Whether the writer is saying that the evidence has no answer."""
    return bool(_DECLINE.search(sentence))

"""What kind of question this is, and keeping the model's questions and headings in bounds."""

import re
from typing import Literal

from research_engine.records import Request
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import plain_heading
from research_engine.retrieval.words import CJK, names, terms
from research_engine.sources.readers.text import one_line

Kind = Literal["lookup", "overview", "comparison", "broad"]

HEADING_WORDS = 9
_OVERVIEW = re.compile(
    r"what(?:['’]s| is| are| has| have)? (?:new|changed)\b|^summari[sz]e\b|^(?:an )?overview of|was ist neu",
    re.I,
)
_COMPARISON = re.compile(
    r"\b(?:compar\w+|differ(?:s|ences?)?|versus|vs|unterschei?d\w*|vergleich\w*|diferencias?|différences?)\b|区别|比较",
    re.I,
)
_BROAD = re.compile(
    r"^(?:why|explain|describe|discuss|tell me|write|how (?:do|does|did|can|could|should|would|has|"
    r"have|to|are|is)\b)"
    r"|^what (?:are|were) |^(?:what|which) [\w -]{0,40}\b(?:types|kinds|ways|options|methods)\b"
    r"|, and (?:what|how|why|when|which)\b|\b(?:history|impact|effects|causes|risks|trade-?offs|"
    r"pros and cons) of\b"
    r"|^(?:warum|wieso|erkläre?|beschreibe?|wie funktionier\w+|was sind|pourquoi|comment|por qué|"
    r"cómo)\b|为什么|如何",
    re.I,
)
_ASKS = re.compile(
    r"[?？]|^(?:who|whom|whose|what|when|where|which|how|is|are|was|were|does|did|do|can|name|in wh\w+)\b",
    re.I,
)
_WANTS_A_FACT = re.compile(r"^(?!(?:is|are|was|were|do|does|did|can|has|have)\b).*\b(?:wh\w+|how)\b", re.I)
POINTS_BACK = re.compile(r"\b(?:it|its|this|these|they|them|their|those|such|each)\b", re.I)
_FOLLOW_ON = re.compile(r",? and (?:wh\w+|how)\b.*", re.I)
_VERSIONED = re.compile(r"\b([A-Z]\w+) (\d+(?:\.\d+)*)\b")
_ITEM_LISTS = (
    r"differences? (?:between|among) (.+?)(?: in | for |, and (?:wh|how)|[?.]?$)",
    r"how (?:do|does|did) (.+? (?:and|differ from|compare (?:to|with)) .+?)(?: differ\b| compare\b|"
    r" in |[?.]?$)",
    r"^compare (.+?)(?: in | for | on | by |[?.:]?$)",
    r"^(.+? (?:vs\.?|versus) .+?)(?: in | for |:|[?.]?$)",
)


def kind_of(question: str) -> Kind:
    """Decided by code: a small model calls everything a broad topic."""
    if _OVERVIEW.search(question):
        return "overview"
    if _COMPARISON.search(question) and not re.match(r"(?:who|when|where)\b", question, re.I):
        return "comparison"
    return "broad" if _BROAD.search(question) or not _ASKS.search(question) else "lookup"


def wants_a_fact(question: str) -> bool:
    """As opposed to a yes or a no."""
    return bool(_WANTS_A_FACT.search(question))


def is_lookup(request: Request) -> bool:
    return request.depth == "quick" or (kind_of(request.question) == "lookup" and not request.words)


def change_log_queries(question: str) -> list[str]:
    """For "What changed in X?", the titles that such pages have. They rarely use the asker's words."""
    changed = re.search(r"\b(?:new|changed) (?:in|with) (.+?)\??$", question, re.I)
    return [f"What's new in {changed[1]}", f"{changed[1]} release notes"] if changed else []


def keywords(question: str) -> str:
    """A question without what misleads a keyword engine: little words, and a tail that names no subject."""
    core = _FOLLOW_ON.sub(lambda tail: "" if POINTS_BACK.search(tail[0]) else tail[0], question)
    return " ".join(word for word in re.sub(r"['’]s\b|[,;?]", "", core).split() if terms(word))


def with_subject(follow_up: str, asked: str) -> str:
    """A follow-up that drops all the question's names would be searched for on any subject."""
    named = [" ".join(pair) for pair in _VERSIONED.findall(asked)] or names(asked)
    subject = " ".join(named) if detect(asked) == "en" else ""  # elsewhere a capital may mark any noun
    return (
        f"{follow_up} ({subject})" if subject and terms(subject).isdisjoint(terms(follow_up)) else follow_up
    )


def is_other_version(title: str, asked: str) -> bool:
    """Whether a title is about another release of what was asked about. 2.4.1 belongs to 2.4."""
    products = {name for name, _ in _VERSIONED.findall(asked)}
    wanted = tuple(f"{number}." for number in re.findall(r"\d+(?:\.\d+)*", asked))
    versions = [version for name, version in _VERSIONED.findall(title) if name in products]
    return bool(versions) and not any(
        f"{version}.".startswith(number) or number.startswith(f"{version}.")
        for version in versions
        for number in wanted
    )


def compared_items(question: str) -> list[str]:
    """The things that a comparison names, where its wording makes them plain."""
    for pattern in _ITEM_LISTS:
        if listed := re.search(pattern, question, re.I):
            items = re.split(
                r",? (?:and|with|to|vs\.?|versus|differ from|compare to|compare with) |, ", listed[1]
            )
            if len(items) > 1 and all(len(item.split()) <= 5 for item in items):
                return items
    return []


def clean_question(text: str, asked: str, today: str) -> str:
    """A model's question, without a year that it added: its idea of "now" is its training date."""

    def keep(year: re.Match[str]) -> str:
        return year[0] if year[1] in asked or year[1] == today[:4] else ""

    undated = re.sub(r"(?: (?:in|of|for|as of|since))? \(?((?:19|20)\d\d)\b\)?", keep, f" {text}")
    return one_line(undated)[:300]


def topic_of(question: str) -> str | None:
    """A heading from a question whose wording holds one: "What are the risks?" is about "Risks"."""
    topic = re.match(r"What (?:is|are) (?:the |an? |some )?(?!.*\b(?:wh\w+|how|for\?))(.+?)\?$", question)
    return clean_heading(topic[1], question) if topic else None


def clean_heading(text: str, known: str) -> str | None:
    """A heading is not checked, so it must name a topic rather than state or ask something."""
    heading = plain_heading(one_line(re.sub(r"[*#`]", "", text))).rstrip(".:")
    heading = heading if len(heading.split()) <= HEADING_WORDS else re.split(": | [–—-] ", heading)[0]
    invented = any(number not in known for number in re.findall(r"\d+(?:\.\d+)*", heading))
    asks = _ASKS.search(heading) if detect(heading) == "en" else re.search("[?？]", heading)
    too_long = len(heading.split()) > HEADING_WORDS or len(re.findall(f"[{CJK}]", heading)) > 24
    if not heading or invented or asks or too_long or "://" in heading:
        return None
    return heading if re.match(r"\w*[_.A-Z]", heading[1:]) else heading[0].upper() + heading[1:]

"""A heading is not checked, so it must name a topic of its section rather than state or ask something."""

import re
from collections import Counter

from research_engine.draft import Piece
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import plain_heading, topics_of
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import CJK, overlap, terms
from research_engine.sources.readers.text import one_line

HEADING_WORDS = 9


def heading_for(section: Piece, proposed: str, question: str) -> str | None:
    """The writer's, if it is made of the evidence's words and is more than the question; else a source's."""
    known = " ".join([question, section.question, *map(with_context, section.evidence)])
    heading = clean_heading(proposed, known)
    own = terms(heading or "") - terms(question)
    if own and (overlap(own, terms(known)) >= 0.5 or detect(question) != detect(known[len(question) :])):
        return heading
    return next(iter(source_headings(section)), heading)


def joined_headings(section: Piece) -> str:
    """The sources' own, if they are the section's purpose and are short enough to name all of it."""
    nearest = [next(reversed(topics_of(paragraph)), "") for paragraph in section.evidence]
    *first, last = list(dict.fromkeys(nearest)) or [""]
    joined = f"{', '.join(first)} and {last}" if first else last
    fits = (
        all(topic and topic in section.question for topic in nearest) and len(joined.split()) <= HEADING_WORDS
    )
    return joined if fits and "?" not in joined else ""


def source_headings(section: Piece) -> list[str]:
    """Those above the evidence, the one above most of it first."""
    nearest = Counter(topic for p in section.evidence for topic in topics_of(p)[-1:])
    outer = (topic for p in section.evidence for topic in topics_of(p))
    found = (
        clean_heading(topic, topic) for topic in [*(topic for topic, _ in nearest.most_common()), *outer]
    )
    return list(dict.fromkeys(filter(None, found)))


def clean_heading(text: str, known: str) -> str | None:
    heading = plain_heading(one_line(re.sub(r'[*#`"]|^Title: ', "", text))).rstrip(".:")
    heading = heading if len(heading.split()) <= HEADING_WORDS else re.split(": | [–—-] ", heading)[0]
    invented = any(number not in known for number in re.findall(r"\d+(?:\.\d+)*", heading))
    too_long = len(heading.split()) > HEADING_WORDS or len(re.findall(f"[{CJK}]", heading)) > 24
    if not heading or invented or too_long or re.search("[?？]|://", heading):
        return None
    return heading if re.match(r"\w*[_.A-Z\d-]", heading[1:]) else heading[0].upper() + heading[1:]

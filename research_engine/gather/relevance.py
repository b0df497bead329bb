"""Score the sources that were read, and their paragraphs, against the question and its parts."""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from research_engine import thresholds
from research_engine.brief import Brief
from research_engine.gather.sources import is_of_one_release
from research_engine.inference.encoders import Ranker, Similarity
from research_engine.inference.odds import log_odds
from research_engine.records import Document, Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.outline import (
    grouped,
    is_in_an_entry,
    place_of,
    plain_heading,
    states_something,
    words_in,
)
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.passages import wording
from research_engine.retrieval.ranking import Ranking
from research_engine.retrieval.words import names, names_in

K = TypeVar("K", bound=Hashable)


@dataclasses.dataclass(frozen=True)
class Ranked:
    paragraphs: tuple[Passage, ...]  # best first
    sources: dict[Document, float]  # the ranker's view of each one's best paragraphs
    by_part: dict[str, Passage]  # the best for each part that the sources answer
    gaps: tuple[str, ...]  # parts that they do not even touch
    steps: set[Passage]  # those that give a command, where steps are asked for


def rank(brief: Brief, index: Index, ranker: Ranker, embedder: Similarity, scale: float) -> Ranked:
    """A paragraph gains from good company: one that explains seldom repeats the question's words."""
    whole = Ranking(brief.question, index, ranker, prefixes=_shared_names(brief.question, index.documents))
    many = round(thresholds.KEYWORD_CANDIDATES * scale)
    matches = {q: _matches(q, index, many // 2) for q in (*brief.parts, *brief.searches)}
    pool = [*_matches(brief.question, index, 2 * many), *(p for found in matches.values() for p in found)]
    for document in index.documents:  # keywords find little in a text of another language
        foreign = detect(document.text) != detect(brief.question)
        pool += [*filter(states_something, index.passages_of(document))][: many if foreign else 1]
    first = whole.scored(list(dict.fromkeys(pool)))
    scored = whole.scored(list(dict.fromkeys([*first, *_company(first, index, many)])))
    scores = {p: p.score for p in scored}
    sources = _best_means(scores, lambda p: p.document, 3)
    own = {p: thresholds.RANKER_WEIGHT * scores[p] + _meaning(p, brief, embedder) for p in scored}
    in_place, in_source = _best_means(own, place_of, 2), _best_means(own, lambda p: p.document, 4)
    depths = _depths(sources, index)
    commanding = {p for p in scored if brief.form == "steps" and _gives_a_command(p, index)}
    dated = {d for d in sources if brief.form != "changes" and is_of_one_release(d.title, brief.question)}
    blended = {
        p: statistics.fmean([own[p], in_place[place_of(p)], in_source[p.document]])
        - thresholds.RELEASE_PENALTY * (p.document in dated)
        + (thresholds.COMMAND_BONUS if p in commanding else _standing(p, depths.get(p, 0), brief, embedder))
        for p in scored
    }
    paragraphs = sorted((dataclasses.replace(p, score=s) for p, s in blended.items()), key=lambda p: -p.score)
    by_part, gaps = {}, []
    for part in brief.parts:
        fitting = whole.asking(part).scored(list(dict.fromkeys([*matches[part], *paragraphs[: many // 2]])))
        if answering := [p for p in fitting if p.score >= thresholds.RELEVANCE_FLOOR]:
            best = max(answering, key=lambda p: p.score + blended[p])
            by_part[part] = dataclasses.replace(best, score=blended[best])
        elif all(p.score < thresholds.TOPIC_FLOOR for p in fitting):
            gaps.append(part)
    return Ranked(tuple(paragraphs), sources, by_part, tuple(gaps), commanding)


def is_relevant(score: float, odds: float) -> bool:
    """The ranker's and the chat model's log-odds add up. Either alone throws away much that is of use."""
    return score + log_odds(odds) >= thresholds.JOINT_FLOOR


def _shared_names(question: str, documents: Sequence[Document]) -> dict[Document, str]:
    """The question's names that most sources share, such as a product's, for each source that has them.
    A manual's best paragraphs take its product for granted, and would lose to any that names it."""
    held = {document: names_in(question, document.text) for document in documents}
    found = {name: {d for d in documents if name in held[d]} for name in names(question)}
    shared = [name for name in found if 2 * len(found[name]) >= len(documents)]
    return {d: "".join(f"{name} › " for name in shared if d in found[name]) for d in documents}


def _meaning(passage: Passage, brief: Brief, embedder: Similarity) -> float:
    """Without the title, which on a page about the subject makes every paragraph look alike."""
    heading = plain_heading(passage.headings[-1]) if passage.headings else passage.document.title
    text = f"{heading}: {wording(passage)}"
    near = [embedder.similarity(query, text) for query in (brief.question, *brief.parts, *brief.searches)]
    guessed = [embedder.similarity(brief.guess, text)] if brief.guess else []
    return thresholds.MEANING_WEIGHT * statistics.fmean([near[0], max(near), *guessed])


def _standing(passage: Passage, depth: int, brief: Brief, embedder: Similarity) -> float:
    """Authors put the main point first, and leave detail to a reference's entries. A scrap loses points too,
    as does what leans on another paragraph. The opening under a heading that was asked for gains."""
    whole = min(1, words_in([passage]) / thresholds.WHOLE_PARAGRAPH_WORDS)
    leans = leans_back(passage.quote) or (passage.kind == "prose" and passage.quote[0].islower())
    lost = (
        thresholds.SCRAP_PENALTY * (1 - whole)
        + thresholds.LEANING_PENALTY * leans
        + thresholds.DEPTH_PENALTY * math.log1p(depth)
        + thresholds.ENTRY_PENALTY * is_in_an_entry(passage)
    )
    if depth or passage.kind != "prose" or not passage.headings:
        return -lost
    heading = plain_heading(passage.headings[-1])
    near = max(embedder.similarity(query, heading) for query in (brief.question, *brief.parts))
    return thresholds.OPENER_BONUS * (near >= thresholds.SAME_HEADING) - lost


def _gives_a_command(passage: Passage, index: Index) -> bool:
    """However short it is, or far below its heading, such a paragraph is a step."""
    return not is_in_an_entry(passage) and bool(index.commands_after(passage))


def _depths(documents: Iterable[Document], index: Index) -> dict[Passage, int]:
    """How many paragraphs stand between each passage and its heading. A list counts with its lead-in."""
    stating = (p for d in documents for p in index.passages_of(d) if p.headings and states_something(p))
    depths = {}
    for _, section in itertools.groupby(stating, place_of):
        depth = -1
        for passage in section:
            depth += passage.kind == "prose"
            depths[passage] = max(0, depth)
    return depths


def _matches(query: str, index: Index, limit: int) -> list[Passage]:
    found = [*filter(states_something, index.search(query, 2 * limit))][:limit]
    return found + [*filter(states_something, index.suggested(query))][:limit]


def _company(ranked: Sequence[Passage], index: Index, limit: int) -> list[Passage]:
    """A good page leads on: to the rest of its best sections, and to the openings of its others."""
    places = list(dict.fromkeys(map(place_of, ranked)))[:8]
    found: list[Passage] = []
    for document in list(dict.fromkeys(p.document for p in ranked))[: thresholds.RERANKED_SOURCES]:
        sections = grouped(filter(states_something, index.passages_of(document)), place_of)
        found += [p for place in places for p in sections.get(place, [])[: limit // 2]]
        found += [section[0] for section in sections.values()][:limit]
    return found


def _best_means(scores: dict[Passage, float], group: Callable[[Passage], K], count: int) -> dict[K, float]:
    groups = grouped(scores, group)
    return {key: statistics.fmean(sorted(scores[p] for p in own)[-count:]) for key, own in groups.items()}

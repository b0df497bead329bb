"""Sort the chosen paragraphs into sections, and give each its own purpose."""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.brief import Brief
from research_engine.draft import Piece
from research_engine.gather.evidence import Evidence
from research_engine.inference.encoders import Ranker, Similarity
from research_engine.records import Layout, Passage
from research_engine.retrieval.outline import glimpse, label_of, place_of, topics_of, words_in
from research_engine.retrieval.passages import with_context, wording
from research_engine.writer import Writer

GLIMPSE_WORDS = 35
Group = list[Passage]


def outline(
    brief: Brief, evidence: Evidence, ranker: Ranker, embedder: Similarity, scale: float
) -> list[Piece]:
    """The sections, not yet written. Each paragraph is in one of them."""
    size = round(thresholds.SECTION_EVIDENCE_WORDS * scale**0.5)
    groups = _in_order(_merged(_runs(evidence.paragraphs, size), size, embedder), evidence.paragraphs)
    purposes = {} if evidence.in_source_order else _purposes(groups, brief.parts, ranker)
    layout: Layout = "steps" if brief.form == "steps" else "prose"
    return [
        Piece(
            purposes.get(number) or "; ".join(_topics(group)[:3]),
            layout="bullets" if brief.wish.layout == "bullets" else layout,
            candidates=evidence.candidates if number == 0 else (),
            evidence=tuple(group),
        )
        for number, group in enumerate(groups)
    ]


async def steps_first(sections: Sequence[Piece], question: str, writer: Writer) -> list[Piece]:
    """Told to write steps from background, a writer invents them. So background follows, as prose."""
    background = []
    for section in sections:
        if section.layout == "steps":
            best = max(section.evidence, key=lambda paragraph: paragraph.score)
            odds = await writer.judge(
                "plan", "instructs", question=question, text=glimpse(best, GLIMPSE_WORDS)
            )
            background += [section] if odds is not None and odds < thresholds.RELEVANT_ODDS else []
    steps = [section for section in sections if section not in background]
    return steps + [dataclasses.replace(section, layout="prose") for section in background]


def _runs(paragraphs: Sequence[Passage], size: int) -> list[Group]:
    """What stands under one heading stays together, as far as a section can hold it."""
    places: dict[object, Group] = {}
    for paragraph in paragraphs:
        places.setdefault(place_of(paragraph), []).append(paragraph)
    runs: list[Group] = []
    for place in places.values():
        share = words_in(place) / math.ceil(words_in(place) / (1.5 * size))
        runs.append([])
        for paragraph in sorted(place, key=lambda p: p.start):
            if words_in(runs[-1]) >= share:
                runs.append([])
            runs[-1].append(paragraph)
    return runs


def _merged(runs: list[Group], size: int, embedder: Similarity) -> list[Group]:
    """The smallest group joins the one most like it, until each is worth a section."""
    wanted = max(round(sum(map(words_in, runs)) / size), min(len(runs), thresholds.LEAST_SECTIONS))
    texts = [f"{label_of(run[0])}: {' '.join(map(wording, run))}" for run in runs]
    groups = [[number] for number in range(len(runs))]

    def words(group: list[int]) -> int:
        return sum(words_in(runs[number]) for number in group)

    def affinity(one: list[int], other: list[int]) -> float:
        alike = statistics.fmean(
            embedder.similarity(texts[a], texts[b]) + _kinship(runs[a][0], runs[b][0])
            for a, b in itertools.product(one, other)
        )
        return alike - max(0, (words(one) + words(other)) / size - 1) / 2

    while len(groups) > wanted:
        groups.remove(smallest := min(reversed(groups), key=words))
        max(groups, key=lambda group: affinity(smallest, group)).extend(smallest)
    return [[paragraph for number in sorted(group) for paragraph in runs[number]] for group in groups]


def _kinship(one: Passage, other: Passage) -> float:
    """A source's author has sorted its matter already."""
    if one.document is not other.document:
        return 0
    near = 1 - abs(one.start - other.start) / len(one.document.text)
    return 0.1 + 0.2 * near + 0.1 * (one.headings[:2] == other.headings[:2])


def _in_order(groups: list[Group], best_first: Sequence[Passage]) -> list[Group]:
    """The best source first, and within a source its own order."""
    sources = list(dict.fromkeys(paragraph.document for paragraph in best_first))

    def position(paragraph: Passage) -> tuple[int, int]:
        return sources.index(paragraph.document), paragraph.start

    return sorted((sorted(group, key=position) for group in groups), key=lambda group: position(group[0]))


def _purposes(groups: Sequence[Group], parts: Sequence[str], ranker: Ranker) -> dict[int, str]:
    """Each part of the question goes to the one group that answers it best, if most of that group does."""
    fits = [
        (statistics.median(ranker.rank(part, list(map(with_context, group)))), number, part)
        for number, group in enumerate(groups)
        for part in parts
    ]
    purposes: dict[int, str] = {}
    for score, number, part in sorted(fits, reverse=True):
        if score >= thresholds.CONFIDENT and number not in purposes and part not in purposes.values():
            purposes[number] = part
    return purposes


def _topics(group: Group) -> list[str]:
    return list(dict.fromkeys(topic for paragraph in group for topic in topics_of(paragraph)[-1:]))

"""The second hop: read about the names that the question and the best sentences mention."""

from research_engine import thresholds
from research_engine.gather.collector import Collector
from research_engine.records import Document, Lead, Passage
from research_engine.retrieval.ranking import Ranking, subject
from research_engine.retrieval.trail import clues, next_steps
from research_engine.retrieval.words import names, terms
from research_engine.threads import in_thread


async def follow_trail(collector: Collector, ranking: Ranking, steps: int) -> list[Passage]:
    """The best sentence, and those that carry its names on to the rest of the question."""
    best = await in_thread(ranking.best_sentences)
    if not best or best[0].score < thresholds.TOPIC_FLOOR:
        return []
    trail, found = best[:1], best[:1]
    for _ in range(steps):
        beside = [s for s in best if s.document is trail[-1].document and s != trail[-1]][:1]
        leads = clues(ranking.query, trail, beside)
        for clue in leads:
            results = await collector.search(clue.query, seen=[clue.source])
            naming = [x for x in results if terms(clue.name) <= terms(f"{x.title} {x.snippet}")]
            await collector.reader.read(naming[:2], 1)
        best = [
            step
            for step in await in_thread(next_steps, ranking, trail, leads)
            if step.score >= thresholds.STEP_FLOOR
        ]
        if not best:
            break
        trail.append(best[0])
        found += best[:2]
    return list(dict.fromkeys(found))


async def second_hop(collector: Collector, ranking: Ranking) -> None:
    leads: list[Lead] = []
    for name, seen in await in_thread(_open_names, ranking):
        about = (lead for lead in await collector.search(name, seen=seen) if _is_about(lead.title, name))
        closest = sorted(about, key=lambda lead: len(terms(subject(lead.title)) ^ terms(name)))
        leads += [lead for lead in closest if not ranking.index.find(lead.location)][:2]
    texts = [f"{lead.title}: {lead.snippet}" for lead in leads]
    scores = await in_thread(collector.ranker.rank, ranking.query, texts)
    best = sorted(zip(scores, leads, strict=True), key=lambda pair: -pair[0])
    await collector.reader.read([lead for _, lead in best], thresholds.HOP_PAGES)


def _open_names(ranking: Ranking) -> list[tuple[str, tuple[Document, ...]]]:
    """Names that no source read is about, each with the source that it comes from."""
    best = ranking.best_sentences()[:2]
    if not best or best[0].score < thresholds.RELEVANCE_FLOOR - thresholds.SCORE_WINDOW / 4:
        return []
    found: list[tuple[str, tuple[Document, ...]]] = [
        (name, ()) for name in names(ranking.query) if " " in name
    ]
    asked = terms(ranking.query)
    found += [(name, (s.document,)) for s in best for name in names(s.quote) if not terms(name) <= asked]
    known = [terms(subject(document.title)) for document in ranking.index.documents]
    once = {(name, any(source.local for source in seen)): (name, seen) for name, seen in found}
    fresh = [
        (name, seen)
        for name, seen in once.values()
        if not any(len(title) >= len(terms(name)) - 1 and title <= terms(name) for title in known)
    ]
    return sorted(fresh, key=lambda hop: " " not in hop[0])[: thresholds.HOP_SEARCHES]


def _is_about(title: str, name: str) -> bool:
    """The title is the name, or one holds the other, as with a middle name or a word such as "team"."""
    titled, named = terms(subject(title)), terms(name)
    return titled == named or (len(titled & named) >= 2 and (titled <= named or named <= titled))

"""Choose the evidence for one question, and the names worth a second search."""

from collections.abc import Sequence

from research_engine import thresholds
from research_engine.records import Passage
from research_engine.retrieval.pack import fill_pack
from research_engine.retrieval.ranking import Ranking, subject
from research_engine.retrieval.words import names, terms
from research_engine.stages.run import Run
from research_engine.threads import in_thread

HOPS = 2


async def second_hops(run: Run, ranking: Ranking) -> list[tuple[str, bool]]:
    """Names in the question and the best sentences that no source read is about, each with its privacy."""
    best = (await in_thread(ranking.best_sentences))[:2]
    if not best or best[0].score < thresholds.RELEVANCE_FLOOR - thresholds.SCORE_WINDOW / 2:
        return []
    known = [terms(subject(document)) for document in run.gathered.index.documents]
    asked = terms(ranking.query)
    found = [(name, False) for name in names(ranking.query) if " " in name]
    found += [(name, s.document.local) for s in best for name in names(s.quote) if not terms(name) <= asked]
    fresh = [(name, private) for name, private in dict.fromkeys(found) if terms(name) not in known]
    return sorted(fresh, key=lambda hop: " " not in hop[0])[:HOPS]


async def select(run: Run, ranking: Ranking) -> list[Passage]:
    """The pack, best first. It is empty when nothing read is relevant."""
    ranked: Sequence[Passage] = await in_thread(ranking.best_sentences)
    if not ranked or ranked[0].score < thresholds.RELEVANCE_FLOOR:
        run.events.emit("select", "nothing", "Nothing that was read is relevant")
        return []
    pack = await in_thread(fill_pack, ranked, run.gathered.index, run.budget)
    sources = len({sentence.document for sentence in pack})
    message = f"Chose {len(pack)} sentence{'s' * (len(pack) > 1)} from {sources} source{'s' * (sources > 1)}"
    run.events.emit("select", "evidence", message, sentences=len(pack), best=round(ranked[0].score, 2))
    return pack

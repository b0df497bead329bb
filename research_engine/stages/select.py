"""Choose the evidence for one question."""

from collections.abc import Sequence

from research_engine import thresholds
from research_engine.records import Passage
from research_engine.retrieval.pack import fill_pack
from research_engine.retrieval.ranking import Ranking
from research_engine.stages.run import Run
from research_engine.threads import in_thread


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

"""A broad question over a large collection: rank its documents first, and read the relevant ones."""

from research_engine import thresholds
from research_engine.sources.searcher import Archive, Query
from research_engine.stages.ingest import ingest
from research_engine.stages.run import Run
from research_engine.stages.search import ask_searcher
from research_engine.threads import in_thread


async def survey(run: Run) -> None:
    question, query = run.request.question, Query(run.request.question, limit=thresholds.SURVEY_RANKED)
    founds = [await ask_searcher(run, s, query) for s in run.searchers if isinstance(s, Archive)]
    if (held := sum(found.documents for found in founds)) < thresholds.SURVEY_DOCUMENTS:
        return
    leads = list(
        {lead.location: lead for found in founds if found.documents for lead in found.leads}.values()
    )
    run.events.emit("select", "survey", f"Ranking the {len(leads)} of {held} documents that match")
    scores = await in_thread(run.ranker.rank, question, [f"{lead.title}: {lead.snippet}" for lead in leads])
    ranked = sorted(zip(scores, leads, strict=True), key=lambda pair: -pair[0])
    relevant = [lead for score, lead in ranked if score >= thresholds.TOPIC_FLOOR]
    run.gathered.surveyed = held, {lead.location for lead in relevant}
    await ingest(run, relevant, round(thresholds.SURVEY_READ * run.scale))

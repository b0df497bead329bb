"""A broad question over a large collection: rank its documents first, and read the relevant ones."""

from research_engine import thresholds
from research_engine.gather.collector import Collector
from research_engine.records import Lead
from research_engine.sources.searcher import Query
from research_engine.threads import in_thread


async def survey(question: str, collector: Collector) -> list[Lead]:
    """The relevant documents, best first. None, if the collection is small."""
    founds = await collector.search_archives(Query(question, limit=thresholds.SURVEY_RANKED))
    if (held := sum(found.documents for found in founds)) < thresholds.SURVEY_DOCUMENTS:
        return []
    leads = list({x.location: x for found in founds if found.documents for x in found.leads}.values())
    collector.events.emit("select", "survey", f"Ranking the {len(leads)} of {held} documents that match")
    scores = await in_thread(collector.ranker.rank, question, [f"{x.title}: {x.snippet}" for x in leads])
    ranked = sorted(zip(scores, leads, strict=True), key=lambda pair: -pair[0])
    relevant = [lead for score, lead in ranked if score >= thresholds.TOPIC_FLOOR]
    collector.reading.surveyed = held, {lead.location for lead in relevant}
    return relevant

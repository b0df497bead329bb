"""Search: ask with every query of a task, and read the leads that most of them agree on."""

import dataclasses
import itertools

from research_engine.core import thresholds
from research_engine.core.addresses import page_key
from research_engine.core.records import Lead
from research_engine.core.threads import in_thread
from research_engine.flow.plan import Task
from research_engine.flow.services import Services
from research_engine.retrieval.collector import Collector
from research_engine.retrieval.products import is_named_for, named_in
from research_engine.retrieval.ranking import fused
from research_engine.sources.searcher import Query

SHORT_SOURCE_CHARS = 3000
SURVEYED = range(20, 300)  # a collection is surveyed from the first size, and ranked up to the second
SUMMARISED = 4  # of a collection's documents


async def with_its_documents(task: Task, services: Services) -> Task:
    """A summary needs a document, and a redline two. Without them it is a question like any other."""
    if not task.is_on_whole_documents:
        return task
    notes = await _read_whole_documents(task, services.collector)
    count = max(len(services.collector.index.documents), len(services.request.files))
    has_them = count > 0 if task.kind == "summary" else count == 2 or len(services.request.files) > 2
    services.collector.reading.notes += notes * has_them
    return task if has_them else dataclasses.replace(task, kind="question")


async def search(task: Task, services: Services) -> None:
    """Where sources are short, twice as many are read."""
    collector, depth = services.collector, services.request.depth
    if task.is_on_whole_documents:
        collector.require_a_source()
        return
    lists = [
        _own_first(
            await collector.search(query, public=query in task.public_queries), named_in(query, task.products)
        )
        for query in dict.fromkeys([*task.public_queries, *task.queries])
    ]
    if depth != "quick" and collector.reading.surveyed is None:
        lists.append(await relevant_leads(task.question, collector))
    found = {page_key(lead.location): lead for leads in lists[::-1] for lead in leads}
    leads = [found[key] for key in fused([page_key(lead.location) for lead in leads] for leads in lists)]
    pages = round(thresholds.PAGES[depth] * services.writer.scale)
    documents = await collector.reader.read(leads, pages)
    if sum(len(document.text) for document in documents) < SHORT_SOURCE_CHARS * pages:
        await collector.reader.read(leads, pages)
    collector.require_a_source()


def _own_first(leads: list[Lead], products: list[str]) -> list[Lead]:
    return sorted(leads, key=lambda lead: not is_named_for(products, lead))


async def _read_whole_documents(task: Task, collector: Collector) -> list[str]:
    """Those that were named; or else a collection's nearest, and then its first. Says what was left out."""
    queries = [] if collector.index.documents else [Query(task.message), Query("")]
    founds = [await collector.search_archives(query) for query in queries]
    for nearest, found in zip(*founds, strict=True):
        if found.documents:  # the memory has none
            await collector.reader.read([*nearest.leads, *found.leads], SUMMARISED)
    counts = (found.documents for found in itertools.chain(*founds[1:]))
    return [f"Only {SUMMARISED} of {count} documents were read." for count in counts if count > SUMMARISED]


async def relevant_leads(question: str, collector: Collector, least: int = SURVEYED.start) -> list[Lead]:
    """Of a collection of at `least` that size, all the relevant documents, best first."""
    founds = await collector.search_archives(Query(question, limit=SURVEYED.stop))
    if (held := sum(found.documents for found in founds)) < least:
        return []
    leads = list({x.location: x for found in founds if found.documents for x in found.leads}.values())
    collector.events.emit("select", "survey", f"Ranking the {len(leads)} of {held} documents that match")
    scores = await in_thread(collector.ranker.rank, question, [f"{x.title}: {x.snippet}" for x in leads])
    ranked = sorted(zip(scores, leads, strict=True), key=lambda pair: -pair[0])
    relevant = [lead for score, lead in ranked if score >= thresholds.RELEVANT]
    collector.reading.surveyed = held, {lead.location for lead in relevant}
    return relevant

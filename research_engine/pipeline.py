"""The flow: search → ingest → select → synthesize → verify. The caller finalizes, however a run ends."""

from research_engine import thresholds
from research_engine.errors import UnreadableError
from research_engine.records import Passage
from research_engine.retrieval.ranking import Ranking
from research_engine.stages.conclude import conclude
from research_engine.stages.hop import second_hop
from research_engine.stages.ingest import ingest, ingest_named
from research_engine.stages.run import Run
from research_engine.stages.search import search
from research_engine.stages.select import select
from research_engine.stages.synthesize import synthesize
from research_engine.stages.verify import verify


async def research(run: Run) -> None:
    question, gathered = run.request.question, run.gathered
    await ingest_named(run)
    if pack := await gather(run, question):
        draft = await synthesize(run, question, pack)
        gathered.status, gathered.findings = conclude(await verify(run, question, draft, pack), pack)
    elif gathered.unread and not gathered.index.documents and all(s.local for s in run.searchers):
        reasons = "; ".join(f"{u.location}: {u.reason}" for u in list(gathered.unread.values())[:3])
        raise UnreadableError(f"No source could be read. {reasons}.")


async def gather(run: Run, question: str) -> list[Passage]:
    """Search and read, follow the names that turn up, and choose the evidence."""
    ranking = Ranking(question, run.gathered.index, run.models.ranker, run.scale)
    pages = round(thresholds.PAGES * run.scale)
    if run.searchers:
        await ingest(run, await search(run, question), pages - thresholds.HOP_PAGES)
        await second_hop(run, ranking)
    return await select(run, ranking)

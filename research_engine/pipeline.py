"""The flow. The caller finalizes, however a run ends.

question → plan → search → ingest → select → synthesize → verify → critique
                     ▲                            ▲                   │
                     └────────── gaps ────────────┴───── revise ──────┘
"""

import asyncio
import math
from collections.abc import Sequence

from research_engine import thresholds
from research_engine.agent import explore
from research_engine.errors import UnreadableError
from research_engine.retrieval.ranking import Ranking
from research_engine.stages import snapshots
from research_engine.stages.conclude import conclude, quote_if_unanswered, status_of
from research_engine.stages.critique import critique, gap_parts
from research_engine.stages.hop import follow_trail, second_hop
from research_engine.stages.ingest import ingest, ingest_named
from research_engine.stages.plan import plan
from research_engine.stages.questions import change_log_queries, is_lookup, keywords
from research_engine.stages.revise import revise, smooth
from research_engine.stages.run import Part, Run
from research_engine.stages.search import search
from research_engine.stages.select import select
from research_engine.stages.spot import spot
from research_engine.stages.summarize import summarize
from research_engine.stages.survey import survey
from research_engine.stages.synthesize import synthesize
from research_engine.stages.translate import queries_for
from research_engine.stages.verify import announce, verify


async def research(run: Run) -> None:
    request, gathered = run.request, run.gathered
    await run.size_up()
    await ingest_named(run)
    if request.mode == "agent":
        await explore(run)
    elif not is_lookup(request):
        await survey(run)
    whole = Part(request.question, role="answer")
    gathered.parts = [whole]
    await gather(run, whole, look=request.mode != "agent" or not gathered.index.documents)
    require_a_source(run)

    if is_lookup(request):
        await write(run, [whole])
    elif parts := await plan(run, whole.candidates):
        gathered.parts = parts
        await investigate(run, parts, look=request.mode != "agent")

    if request.depth != "quick":
        await refine(run)
        await summarize(run)
    await conclude(run)


async def refine(run: Run) -> None:
    """Critique, research the gaps while that finds something, then revise."""
    gathered, rounds = run.gathered, run.request.rounds
    await smooth(run)
    gathered.evaluation = await critique(run)
    while gathered.rounds < (thresholds.ROUNDS[run.request.depth] if rounds is None else rounds):
        snapshots.evaluation(run)
        if not (gaps := gap_parts(run, gathered.evaluation, answered=status_of(gathered) == "answered")):
            break
        gathered.rounds += 1
        questions = [gap.question for gap in gaps]
        run.events.emit("plan", "gaps", f"Researching gaps: {' | '.join(questions)}", questions=questions)
        await investigate(run, gaps)
        if not any(gap.published for gap in gaps):
            break
        gathered.evaluation = await critique(run)
    snapshots.evaluation(run)
    gathered.evaluation = await revise(run, gathered.evaluation)


async def investigate(run: Run, parts: Sequence[Part], *, look: bool = True) -> None:
    """As many parts at a time as the server has slots. The encoders never run while it writes."""
    slots = run.models.writer.endpoint.slots
    for first in range(0, len(parts), slots):
        await run.size_up()
        batch = parts[first : first + slots]
        for part in batch:
            await gather(run, part, look=look and not part.cell)
        await write(run, batch)


async def gather(run: Run, part: Part, *, look: bool = True) -> None:
    """Search and read, follow the names that turn up, and choose the part's evidence."""
    whole = part.role == "answer"
    own_evidence = part.from_outline and not part.draft
    queries = [part.question] if own_evidence else await queries_for(run, part.question)
    ranking = Ranking(part.question, run.gathered.index, run.ranker, run.scale, also=queries[1:])
    if look and run.searchers and not own_evidence:
        pages = (
            (thresholds.PAGES - thresholds.HOP_PAGES)
            if whole
            else thresholds.SECTION_PAGES[run.request.depth]
        )
        if whole and not is_lookup(run.request):  # the plan can only be as good as this first look
            queries += change_log_queries(part.question) or [keywords(part.question)]
            pages *= 2
        for query in dict.fromkeys(queries):
            leads = await search(run, query, private=part.private)
            await ingest(run, leads, math.ceil(round(pages * run.scale) / len(queries)))
        if whole and is_lookup(run.request):
            await second_hop(run, ranking, private=part.private)
            part.trail = await follow_trail(run, ranking, private=part.private)
    await select(run, part, None if own_evidence else ranking)
    if whole:
        await spot(run, part)
    snapshots.passages(run)


async def write(run: Run, parts: Sequence[Part]) -> None:
    """Draft side by side, then verify in order, so that no section repeats an earlier one."""
    parts = [part for part in parts if part.pack]
    drafts = await asyncio.gather(*(synthesize(run, part) for part in parts), return_exceptions=True)
    for part, draft in zip(parts, drafts, strict=True):
        if isinstance(draft, BaseException):  # raised only now, so that the other calls end and are kept
            raise draft
        part.draft = draft
        snapshots.draft(run)
        others = [] if part.cell else [f for s in run.gathered.sections if s is not part for f in s.published]
        part.findings = await verify(run, part, others)
        if part.role == "answer":
            quote_if_unanswered(part)
        announce(run, part)


def require_a_source(run: Run) -> None:
    gathered = run.gathered
    if gathered.unread and not gathered.index.documents and not run.searched:
        reasons = "; ".join(f"{u.location}: {u.reason}" for u in list(gathered.unread.values())[:3])
        raise UnreadableError(f"No source could be read. {reasons}.")

"""The one flow, for a quick answer, a report and a turn of the chat. Depth sets only its budgets.

message → plan → search → select → write → check → critique → finalize
                   ▲                 ▲        │        │
                   │                 └ repair ┘        │
                   └────────────── gaps ───────────────┘
"""

import dataclasses
import functools

from research_engine.flow import snapshots
from research_engine.flow.across import answer_across
from research_engine.flow.agent import explore
from research_engine.flow.calculate import evidence_for
from research_engine.flow.compose import compose, gather
from research_engine.flow.conclude import conclude
from research_engine.flow.critique import Review, critique_of
from research_engine.flow.deep import write_by_outline
from research_engine.flow.draft import Draft
from research_engine.flow.gaps import research_gaps
from research_engine.flow.plan import Task, approved, categories_for, read_message
from research_engine.flow.search import with_its_documents
from research_engine.flow.select import Selection
from research_engine.flow.services import Services
from research_engine.flow.versions import compare_versions
from research_engine.retrieval.outline import introduction
from research_engine.retrieval.products import is_about

VERSION = 10  # raise it when a question would get another answer, so that a stored one is not given as new


async def research(draft: Draft, services: Services, task: Task | None = None) -> None:
    """The chat brings its own `task`, read with its history. The caller finalizes, however a run ends."""
    request, plan = services.request, services.request.plan
    task = await understand(services, task)
    draft.title, draft.words = task.question, task.words
    if task.kind == "redline" and await compare_versions(draft, task, services):
        return await conclude(draft, Review(), services)
    if task.kind in ("each", "survey") and await answer_across(draft, task, services):
        return await conclude(draft, None, services)
    if plan or ((request.depth, request.mode) == ("deep", "plan_a") and not task.is_on_whole_documents):
        return await conclude(draft, await write_by_outline(draft, task, services), services)

    snapshots.planned(services.events, task.queries, services.writer)
    if request.mode == "agent" and (evidence := await explore(task, services)):
        selection = Selection(evidence.passages, [tuple(evidence.passages)])
    else:
        selection = await gather(task, services)
        evidence = await evidence_for(task.question, selection, services)
    answer = await compose(draft, task, selection, evidence, services, opens=True)
    review = Review() if request.depth == "quick" else await critique_of(answer, services)
    draft.gaps += [] if draft.missing else review.open
    await research_gaps(draft, answer, review, services)
    return await conclude(draft, review, services)


async def understand(services: Services, task: Task | None = None, history: str = "") -> Task:
    """What is asked, where to search for it, and how much can be read."""
    request, plan, ask = (
        services.request,
        services.request.plan,
        functools.partial(services.writer.ask, "plan"),
    )
    named = await services.collector.reader.read_named()
    titles = [] if request.web else list(map(introduction, named))
    services.events.emit("plan", "started", "Reading the question")
    task = task or (
        approved(plan)
        if plan
        else await read_message(request.question, request.language, ask, history, titles)
    )
    await services.writer.size_up(services.settings.evidence_tokens)
    if not all(is_about(task.products, document) for document in named):  # or it would be read last
        task = dataclasses.replace(task, products=())
    task = dataclasses.replace(task, words=task.words or request.words)
    task = await with_its_documents(task, services)
    services.collector.categories = (plan and plan.categories) or categories_for(task, request)
    return task

"""A report's plan, which its asker may see and change before any search is made."""

from research_engine import thresholds
from research_engine.brief import Brief, Wish, form_of, report_brief, translation
from research_engine.draft import Piece
from research_engine.gather.evidence import Evidence, answering
from research_engine.gather.sources import categories_for
from research_engine.records import Passage, ReportPlan
from research_engine.retrieval.outline import in_order, words_in
from research_engine.retrieval.passages import with_context
from research_engine.services import Services
from research_engine.threads import in_thread
from research_engine.writer import Writer


async def propose(services: Services) -> ReportPlan:
    writer, request = services.writer, services.writer.request
    writer.events.emit("plan", "started", "Planning the report")
    brief = await report_brief(await form_of(request.question, writer, short=False), writer)
    return ReportPlan(
        brief.question,
        brief.parts or (brief.question,),
        brief.searches,
        brief.form,
        brief.items,
        await categories_for(brief, services.collector, writer),
        **brief.wish.model_dump(),
    )


async def brief_of(plan: ReportPlan, writer: Writer) -> Brief:
    """The question is translated now, since the asker may have changed it."""
    english = await translation(plan.question, "en", writer)
    wish = Wish.model_validate({name: getattr(plan, name) for name in Wish.model_fields})
    return Brief(
        plan.question, plan.form, plan.sections, plan.compared, plan.searches, wish, english, approved=True
    )


async def approved_sections(brief: Brief, evidence: Evidence, services: Services) -> list[Piece]:
    """Those of the plan that have evidence, in its order. A paragraph that fits none of them is not used."""
    collector, writer = services.collector, services.writer
    texts = list(map(with_context, evidence.paragraphs))
    fits = [await in_thread(collector.ranker.rank, section, texts) for section in brief.parts]
    groups: dict[str, list[Passage]] = {section: [] for section in brief.parts}
    # A heading that names the subject scores high on every paragraph, so each is set against its own mean.
    leads = [[fit - sum(row) / len(row) for fit in row] for row in fits]
    ranked = sorted(((lead, s, p) for s, row in enumerate(leads) for p, lead in enumerate(row)), reverse=True)
    taken: list[Passage] = []
    for _, section, place in ranked:
        group, paragraph = groups[brief.parts[section]], evidence.paragraphs[place]
        room = words_in(group) < thresholds.SECTION_EVIDENCE_WORDS * writer.scale
        if fits[section][place] >= thresholds.RELEVANCE_FLOOR and room and paragraph not in taken:
            group.append(paragraph)
            taken.append(paragraph)
    for heading, group in groups.items():
        if not group:
            group += await answering(heading, brief, collector, writer, taken)
            taken += group
    services.events.emit("plan", "plan", f"Planned: {' | '.join(brief.parts)}", questions=list(brief.parts))
    return [
        Piece(heading, layout=brief.section_layout, evidence=tuple(in_order(group)))
        for heading, group in groups.items()
        if group
    ]

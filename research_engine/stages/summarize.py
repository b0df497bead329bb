"""The executive summary and the conclusion, written from the findings and verified like them."""

from research_engine import prompts
from research_engine.errors import ContextOverflowError
from research_engine.inference.chat import Call
from research_engine.retrieval.pack import leans_back
from research_engine.stages.critique import digest
from research_engine.stages.draft import draft_sentences
from research_engine.stages.run import Part, Run
from research_engine.stages.verify import verify
from research_engine.threads import in_thread

SUMMARY_TOKENS = 120
LEAST_SENTENCES = 2
LEAST_WORDS = 20


async def summarize(run: Run) -> None:
    gathered, question = run.gathered, run.request.question
    sections = [section for section in gathered.sections if section.published]
    if len(sections) < 2 or sections[0].role == "answer":  # one section is its own summary
        return
    run.events.emit("synthesize", "started", "Writing the summary")
    messages = prompts.messages(
        "summary", findings=digest(sections, run.budget), question=question, also=run.in_language
    )
    try:
        draft = draft_sentences(
            await run.ask("synthesize", Call(messages, round(SUMMARY_TOKENS * run.scale)))
        )
    except ContextOverflowError:
        draft = []
    cited = list(
        dict.fromkeys(s for section in sections for finding in section.published for s in finding.evidence)
    )
    summary = Part(question, pack=cited, draft=draft, role="summary")
    summary.findings = await verify(run, summary, [], quote=False)
    if len(summary.published) > LEAST_SENTENCES and not leans_back((last := summary.published[-1]).text):
        summary.findings.remove(last)
        gathered.parts.append(Part(question, findings=[last], role="conclusion"))
    if sum(len(finding.text.split()) for finding in summary.published) < LEAST_WORDS:
        await in_thread(_add_best_findings, run, summary, sections)
    gathered.parts.insert(0, summary)


def _add_best_findings(run: Run, summary: Part, sections: list[Part]) -> None:
    """Where the writer's summary did not hold, the sections' most relevant sentences stand in."""
    used = {sentence for finding in summary.published for sentence in finding.evidence}
    openers = [
        s.published[0] for s in sections if not s.follows_up and used.isdisjoint(s.published[0].evidence)
    ]
    scores = run.ranker.rank(summary.question, [finding.text for finding in openers])
    wanted = max(1, LEAST_SENTENCES - len(summary.published))
    best = sorted(range(len(openers)), key=lambda i: -scores[i])[:wanted]
    summary.findings += [openers[i] for i in sorted(best)]

"""Rewrite from the critic's feedback. A revision is verified again, and kept only if it is no worse."""

import dataclasses
import re

from research_engine import prompts, thresholds
from research_engine.errors import ContextOverflowError
from research_engine.inference.chat import Call
from research_engine.records import FAILED, Evaluation
from research_engine.retrieval.pack import render_pack
from research_engine.stages.audit import grounding_score
from research_engine.stages.critique import critique
from research_engine.stages.draft import draft_sentences
from research_engine.stages.run import Part, Run
from research_engine.stages.synthesize import synthesize
from research_engine.stages.verify import verify

MOST_PASSES = 5


async def revise(run: Run, evaluation: Evaluation) -> Evaluation:
    """Revise until the score reaches the threshold, or a pass does not help."""
    gathered = run.gathered
    while evaluation.overall is not None and evaluation.overall < run.request.threshold:
        written = [section for section in gathered.sections if section.pack]
        weakest = sorted(written, key=lambda s: grounding_score(s.findings) or 0)[: int(run.scale**2)]
        cost = render_pack([sentence for section in weakest for sentence in section.pack])
        if gathered.revisions == MOST_PASSES or not run.affords(cost, calls=2):
            break
        gathered.revisions += 1
        run.events.emit("revise", "started", f"Revising, pass {gathered.revisions}")
        before = list(gathered.parts)
        for section in weakest:
            rewritten = await synthesize(run, section, feedback=_feedback(evaluation, section))
            await _replace_if_no_worse(run, section, rewritten)
        second = await critique(run) if gathered.parts != before else None
        if second is None or second.overall is None or second.overall < evaluation.overall:
            gathered.parts = before
            run.events.emit("revise", "rejected", "The revision was no better, so the draft stands")
            break
        gathered.revised = True
        helped, evaluation = second.overall > evaluation.overall, second
        if not helped:
            break
    return evaluation


async def smooth(run: Run) -> None:
    """With a fast server, one pass over the whole draft, so that it reads as one text."""
    sections = [section for section in run.gathered.sections if section.published]
    if run.budget < thresholds.SMOOTHING_BUDGET or len(sections) < 2:
        return
    run.events.emit("revise", "started", "Smoothing the whole draft")
    blocks = (
        f"## {n}\n{' '.join(f.text for f in section.published)}" for n, section in enumerate(sections, 1)
    )
    messages = prompts.messages("smooth", draft="\n\n".join(blocks), language=run.language_name)
    try:
        reply = await run.ask("revise", Call(messages, len(messages[-1]["content"]) // 2))
    except ContextOverflowError:
        return
    pieces = re.split(r"^#+ *(\d+).*$", reply.text, flags=re.M)
    texts = dict(zip(map(int, pieces[1::2]), pieces[2::2], strict=True))
    for number, section in enumerate(sections, 1):
        if number in texts:
            await _replace_if_no_worse(
                run, section, draft_sentences(dataclasses.replace(reply, text=texts[number]))
            )


async def _replace_if_no_worse(run: Run, section: Part, draft: list[str]) -> None:
    parts = run.gathered.parts
    rewritten = dataclasses.replace(section, draft=draft, related_only=False)
    rewritten.findings = await verify(
        run, rewritten, [f for p in run.gathered.sections if p is not section for f in p.published]
    )
    changed = [f.text for f in rewritten.published] != [f.text for f in section.published]
    if changed and all(new >= old for new, old in zip(_merit(rewritten), _merit(section), strict=True)):
        parts[parts.index(section)] = rewritten


def _merit(section: Part) -> tuple[int, float]:
    """How much of the evidence reaches the reader, and how well grounded the writing is."""
    facts = {sentence for finding in section.published for sentence in finding.evidence}
    return len(facts), grounding_score(section.findings) or 0


def _feedback(evaluation: Evaluation, section: Part) -> str:
    rejected = [f"Do not say: {finding.text}" for finding in section.findings if finding.verdict in FAILED]
    remarks = [*evaluation.issues, *evaluation.suggested_fixes, *rejected[:1]]
    return " ".join(remark[:200] for remark in remarks or ["Be clearer and more complete."])

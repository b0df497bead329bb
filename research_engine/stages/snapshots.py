"""The numbered files of the run folder, each written as its stage ends."""

import dataclasses

from research_engine.events import now
from research_engine.records import Evaluation, Result
from research_engine.reports.markdown import escape
from research_engine.runs import folder as files
from research_engine.runs.folder import RunFolder
from research_engine.stages.run import Gathered, Run

_NO_CRITIQUE = Evaluation(None, None, [], [], [], "No critique was made: the run was quick, or ended early.")


def passages(run: Run) -> None:
    if run.folder:
        _passages(run.folder, run.request.question, run.gathered)


def draft(run: Run) -> None:
    if run.folder:
        _draft(run.folder, run.request.question, run.gathered)


def evaluation(run: Run) -> None:
    if run.folder:
        run.folder.write(files.EVALUATION, dataclasses.asdict(run.gathered.evaluation or _NO_CRITIQUE))


def closing(folder: RunFolder, result: Result, gathered: Gathered) -> None:
    """The last files, and any that belong to a stage that was never reached."""
    _passages(folder, result.question, gathered)
    if not (folder.path / files.DRAFT).exists():
        _draft(folder, result.question, gathered)
    folder.write(files.EVALUATION, dataclasses.asdict(result.evaluation or _NO_CRITIQUE))
    folder.write(files.AUDIT, dataclasses.asdict(result.audit))
    summary = {
        "query": result.question,
        "status": result.status,
        "retrieved_passages": len({s for part in gathered.parts for s in part.candidates}),
        "selected_passages": len({s for part in gathered.parts for s in part.pack}),
        "unique_sources": len(result.sources),
        "evaluation_score": result.evaluation.overall if result.evaluation else None,
        "gap_rounds": gathered.rounds,
        "revision_passes": gathered.revisions,
        "revision_attempted": gathered.revisions > 0,
        "revised": gathered.revised,
        "grounding_score": result.audit.grounding_score,
        "timestamp": now(),
    }
    folder.write(files.SUMMARY, summary)


def _passages(folder: RunFolder, question: str, gathered: Gathered) -> None:
    ranked = [
        {
            "question": part.question,
            "source": sentence.document.location,
            "text": sentence.quote,
            "score": round(sentence.score, 2),
            "selected": sentence in part.pack,
        }
        for part in gathered.parts
        for sentence in dict.fromkeys([*part.candidates, *part.pack])
    ]
    folder.write(files.CHUNKS, {"query": question, "passages": ranked})


def _draft(folder: RunFolder, question: str, gathered: Gathered) -> None:
    blocks = [f"# {escape(question)}", "*The writer's draft, before any check.*"]
    for part in gathered.parts:
        if part.draft:
            blocks += [f"## {escape(part.heading or part.question)}", escape(" ".join(part.draft))]
    folder.write(files.DRAFT, "\n\n".join(blocks) + "\n")

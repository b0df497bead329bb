"""What the run folder's files hold, as each stage ends, and the events that show a run live."""

import dataclasses
import json
import math
from collections.abc import Mapping, Sequence

from research_engine.core.events import Events, now
from research_engine.core.records import Document, Evaluation, Finding, Passage, PrintedPage, Result
from research_engine.flow.draft import Draft, Piece
from research_engine.flow.writer import Writer
from research_engine.rendering.markdown import escape
from research_engine.runs import folder as files
from research_engine.runs.folder import Content, RunFolder

_NO_CRITIQUE = Evaluation(None, None, [], [], [], "No critique was made: the run was quick, or ended early.")


def planned(events: Events, queries: Sequence[str], writer: Writer) -> None:
    events.emit("plan", "plan", f"Planned: {' | '.join(queries)}", questions=list(queries))
    estimate(events, writer)


def estimate(events: Events, writer: Writer, parts: int = 1, share: float = 1) -> None:
    """For so many parts, each with that share of the budget. The rest takes as long as the reading."""
    turns, speed = math.ceil(parts / writer.model.endpoint.slots), writer.profile.speed()
    if speed and (minutes := round((seconds := 2 * turns * share * writer.budget / speed) / 60)):
        message = f"About {minutes} minute{'s' * (minutes > 1)} left; more if gaps need research"
        events.emit("plan", "estimate", message, seconds=round(seconds))


def chosen(events: Events, question: str, shown: Sequence[Passage], ranked: Sequence[Passage]) -> None:
    if not shown:
        return events.emit("select", "nothing", f"Nothing that was read bears on: {question}")
    count, sources = len(shown), len({passage.document for passage in shown})
    message = f"Chose {count} passage{'s' * (count > 1)} from {sources} source{'s' * (sources > 1)}"
    best = round(max((passage.score for passage in ranked), default=0), 2)
    return events.emit("select", "evidence", message, sentences=count, best=best)


def verdict(events: Events, finding: Finding, heading: str | None) -> None:
    """Show a checked sentence at once. Its sources have no numbers yet."""
    message, shown = f"{finding.verdict}: {finding.text}", _live(finding)
    events.emit(
        "verify",
        "verdict",
        message,
        reason=finding.reason,
        published=finding.published,
        heading=heading,
        **shown,
    )


def announce(events: Events, piece: Piece) -> None:
    if claims := list(map(_live, piece.published)):
        message = f"Verified: {piece.heading or piece.question}"
        events.emit(
            "verify", "section", message, question=piece.question, heading=piece.heading, claims=claims
        )


def _live(finding: Finding) -> dict[str, object]:
    quotes = [[passage.document.title, passage.quote] for passage in finding.evidence]
    return {"text": finding.text, "verdict": finding.verdict, "quotes": quotes}


def drafted(folder: RunFolder | None, question: str, draft: Draft) -> None:
    if folder:
        folder.write(files.CHUNKS, _passages(question, draft))
        folder.write(files.DRAFT, _draft(question, draft))


def closing(result: Result, draft: Draft) -> dict[str, Content]:
    """The last numbered files, and any that belong to a stage that was never reached."""
    summary = {
        "query": result.question,
        "status": result.status,
        "retrieved_passages": len(
            {s for attempt in draft.attempts for s in (*attempt.ranked, *attempt.shown)}
        ),
        "selected_passages": len({s for attempt in draft.attempts for s in attempt.shown}),
        "unique_sources": len(result.sources),
        "evaluation_score": result.evaluation.overall if result.evaluation else None,
        "gap_rounds": draft.rounds,
        "revision_passes": draft.revisions,
        "revision_attempted": draft.revisions > 0,
        "revised": draft.revised,
        "grounding_score": result.audit.grounding_score,
        "timestamp": now(),
    }
    return {
        files.CHUNKS: _passages(result.question, draft),
        files.DRAFT: _draft(result.question, draft),
        files.EVALUATION: dataclasses.asdict(result.evaluation or _NO_CRITIQUE),
        files.SUMMARY: summary,
        files.AUDIT: dataclasses.asdict(result.audit),
    }


def sources(
    result: Result, documents: Sequence[Document], printed: Mapping[Document, Sequence[PrintedPage]]
) -> dict[str, Content]:
    contents: dict[str, Content] = {}
    for source, document in zip(result.sources, documents, strict=True):
        contents[source.text_file] = document.text
        if document.pages or document.places:
            places = list(map(vars, document.places))
            contents[files.layout_file(source)] = {"pages": document.pages, "places": places}
        for page in printed.get(document, ()):
            name = files.page_file(source.id, page.number)
            layout = {
                "format": files.RUN_FORMAT,
                "width": page.width,
                "height": page.height,
                "words": page.words,
            }
            contents |= {f"{name}.webp": page.picture, f"{name}.json": json.dumps(layout)}
    return contents


def _passages(question: str, draft: Draft) -> Content:
    chosen = {passage for attempt in draft.attempts for passage in attempt.shown}
    ranked = [
        {
            "question": attempt.question,
            "source": sentence.document.location,
            "text": sentence.quote,
            "score": round(sentence.score, 2),
            "selected": sentence in chosen,
        }
        for attempt in draft.attempts
        for sentence in dict.fromkeys([*attempt.ranked, *attempt.shown])
    ]
    return {"query": question, "passages": ranked}


def _draft(question: str, draft: Draft) -> str:
    blocks = [f"# {escape(question)}", "*The writer's draft, before any check.*"]
    for attempt in draft.attempts:
        blocks += [f"## {escape(attempt.question)}", *filter(None, map(escape, attempt.text.splitlines()))]
    return "\n\n".join(blocks) + "\n"

"""What the run folder's files hold, as each stage ends, and the live view of a section."""

import dataclasses
import json
from collections.abc import Mapping, Sequence

from research_engine.draft import Draft, Piece
from research_engine.events import Events, now
from research_engine.records import Document, Evaluation, PrintedPage, Result
from research_engine.rendering.markdown import escape
from research_engine.runs import folder as files
from research_engine.runs.folder import Content, RunFolder

_NO_CRITIQUE = Evaluation(None, None, [], [], [], "No critique was made: the run was quick, or ended early.")


def announce(events: Events, piece: Piece) -> None:
    """Show a verified section at once. Its sources have no numbers yet, and a revision may replace it."""
    claims = [
        {"text": f.text, "verdict": f.verdict, "quotes": [[p.document.title, p.quote] for p in f.evidence]}
        for f in piece.published
    ]
    if claims:
        message = f"Verified: {piece.heading or piece.question}"
        events.emit(
            "verify", "section", message, question=piece.question, heading=piece.heading, claims=claims
        )


def time_left(events: Events, seconds: float) -> None:
    if minutes := round(seconds / 60):
        message = f"About {minutes} minute{'s' * (minutes > 1)} left; more if gaps need research"
        events.emit("plan", "estimate", message, seconds=round(seconds))


def drafted(folder: RunFolder | None, question: str, draft: Draft) -> None:
    if folder:
        folder.write(files.CHUNKS, _passages(question, draft))
        folder.write(files.DRAFT, _draft(question, draft))


def evaluation(folder: RunFolder | None, draft: Draft) -> None:
    if folder:
        folder.write(files.EVALUATION, dataclasses.asdict(draft.evaluation or _NO_CRITIQUE))


def closing(folder: RunFolder, result: Result, draft: Draft) -> dict[str, Content]:
    """The last numbered files, and any that belong to a stage that was never reached."""
    summary = {
        "query": result.question,
        "status": result.status,
        "retrieved_passages": len({s for piece in draft.pieces for s in piece.candidates}),
        "selected_passages": len({s for piece in draft.pieces for s in piece.evidence}),
        "unique_sources": len(result.sources),
        "evaluation_score": result.evaluation.overall if result.evaluation else None,
        "gap_rounds": draft.rounds,
        "revision_passes": draft.revisions,
        "revision_attempted": draft.revisions > 0,
        "revised": draft.revised,
        "grounding_score": result.audit.grounding_score,
        "timestamp": now(),
    }
    contents: dict[str, Content] = {
        files.CHUNKS: _passages(result.question, draft),
        files.EVALUATION: dataclasses.asdict(result.evaluation or _NO_CRITIQUE),
        files.SUMMARY: summary,
        files.AUDIT: dataclasses.asdict(result.audit),
    }
    if not (draft.revised and folder.has(files.DRAFT)):
        contents[files.DRAFT] = _draft(result.question, draft)
    return contents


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
    chosen = {passage for piece in draft.pieces for passage in piece.evidence}
    ranked = [
        {
            "question": piece.question,
            "source": sentence.document.location,
            "text": sentence.quote,
            "score": round(sentence.score, 2),
            "selected": sentence in chosen,
        }
        for piece in draft.pieces
        for sentence in dict.fromkeys([*piece.candidates, *piece.evidence])
    ]
    return {"query": question, "passages": ranked}


def _draft(question: str, draft: Draft) -> str:
    blocks = [f"# {escape(question)}", "*The writer's draft, before any check.*"]
    for piece in draft.pieces:
        if piece.written:
            blocks += [f"## {escape(piece.heading or piece.question)}", escape(" ".join(piece.written))]
    return "\n\n".join(blocks) + "\n"

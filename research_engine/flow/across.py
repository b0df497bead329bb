"""Across many documents: each is read on its own, and gives one row of a table."""

import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Sequence

from research_engine.core import thresholds
from research_engine.core.errors import ContextOverflowError, UsageError
from research_engine.core.records import Document, Finding, Passage
from research_engine.core.threads import in_thread
from research_engine.flow import snapshots
from research_engine.flow.compose import open_from_quotes
from research_engine.flow.draft import Attempt, Draft, Piece
from research_engine.flow.evidence import Evidence
from research_engine.flow.parallel import side_by_side
from research_engine.flow.plan import Task
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.repair import failures, repair
from research_engine.flow.search import relevant_leads
from research_engine.flow.select import finder_in
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement, in_cell, sentences_in
from research_engine.flow.verdicts import Verdicts
from research_engine.flow.write import Answer, halved
from research_engine.inference.chat import Call
from research_engine.rendering.names import file_names
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.outline import in_order, interleaved, name_of
from research_engine.retrieval.sections import first_fitting, fit_whole
from research_engine.sources.searcher import Query

MOST_DOCUMENTS = 500
TOKENS_A_CELL = 90
CANDIDATES = 8  # sections for each query
OPENING_SHARE = 1 / 4  # of a row's evidence. An abstract or a cover answers much, in no column's words
_LABELLED = re.compile(r"[ *-]{0,9}(?:\d\d?[.)] )?([^:：]{1,100})[:：](.*)")


async def answer_across(draft: Draft, task: Task, services: Services) -> bool:
    """Whether that gave an answer. If not, the message is a question like any other, so a small model that
    misread it loses only time. A survey takes the relevant documents, and gets an opening."""
    task = task if task.columns else dataclasses.replace(task, kind="survey")
    documents, index = await _documents(task, services), services.collector.index
    everything = (passage for document in documents for passage in index.passages_of(document))
    if not documents[1:] or (task.kind == "survey" and fit_whole(everything, services.writer.budget)):
        return False
    columns = task.columns or (phrases(services.writer.language)["says"],)
    names, rows = _names(documents), dict[Document, list[Finding]]()
    share = min(1, max(len(columns), 2) / 4) if services.request.depth != "quick" else 1
    services.events.emit("plan", "plan", f"Planned: {' | '.join(columns)}", questions=list(columns))
    snapshots.estimate(services.events, services.writer, len(documents), share / 2)

    async def fill(document: Document, shown: Sequence[Passage]) -> None:
        answer = await _row(task, columns, Evidence(shown), services)
        draft.attempts.append(Attempt(names[document], (), shown, answer.written))
        rows[document] = _cells(answer, names[document], columns)
        listed = [d for d in documents if d in rows and (task.kind == "each" or _says_something(rows[d]))]
        findings = tuple(finding for done in documents for finding in rows.get(done, ()))
        table = Piece(task.question, "answer", layout="bullets", findings=findings, columns=columns)
        draft.pieces = [dataclasses.replace(table, rows=tuple(names[d] for d in listed))]
        message = f"Document {len(rows)} of {len(documents)}: {names[document]}"
        services.events.emit("synthesize", "row", message, done=len(rows), total=len(documents))

    async def choose(document: Document) -> list[Passage]:
        return await in_thread(_evidence, document, task, share, services)

    await side_by_side(documents, choose, fill, services.writer.model.endpoint.slots)
    if not draft.published:
        draft.pieces = []
        return False
    if task.kind == "survey":
        words, (table,) = phrases(services.writer.language), draft.pieces
        counts = words["surveyed"].format(read=len(documents), relevant=len(table.rows))
        draft.pieces = [dataclasses.replace(table, question=counts, role="findings", heading=counts)]
        await open_from_quotes(draft, task, services)
    return True


async def _documents(task: Task, services: Services) -> list[Document]:
    collector = services.collector
    named = list(collector.index.documents)
    if task.kind == "survey":
        leads = await relevant_leads(task.question, collector, least=1)
    else:
        founds = await collector.search_archives(Query("", limit=MOST_DOCUMENTS + 1))
        leads = sorted(
            (x for found in founds if found.documents for x in found.leads), key=lambda x: x.location
        )
    if len(named) + len(leads) > MOST_DOCUMENTS:
        raise UsageError(
            f"A table can have a row for up to {MOST_DOCUMENTS} documents, and there are more. "
            "Name a smaller folder or collection."
        )
    await collector.reader.read(leads, len(leads))
    return list(collector.index.documents)


def _names(documents: Sequence[Document]) -> dict[Document, str]:
    """Files of one name are told apart by their folders, and else by a count."""
    files, seen, names = file_names([d.location for d in documents if d.local]), Counter[str](), {}
    for document in documents:
        name = files.get(document.location, document.title)
        seen[name] += 1
        names[document] = name + f" ({seen[name]})" * (seen[name] > 1)
    return names


def _evidence(document: Document, task: Task, share: float, services: Services) -> list[Passage]:
    """Each query ranks only its own few candidates, or the ranker would take longer than the model."""
    budget, finder = round(share * services.writer.budget), finder_in([document], services.finder)
    opening = first_fitting(finder.index.passages_of(document), round(OPENING_SHARE * budget))
    queries = dict.fromkeys([*(task.columns or [task.question]), *task.searches])
    size = min(thresholds.SECTION_TOKENS, budget // max(len(task.columns) + 1, thresholds.LEAST_SECTIONS))
    ranked = interleaved(finder.sections([query], CANDIDATES, size)[0] for query in queries)
    return in_order(first_fitting(itertools.chain(opening, *ranked), budget))


async def _row(task: Task, columns: Sequence[str], evidence: Evidence, services: Services) -> Answer:
    if not evidence.sentences:
        return Answer(task, evidence)
    prompt = PROMPTS.messages(
        "cells", evidence=evidence.text(), message=task.message, columns="; ".join(columns)
    )
    try:
        reply = await services.writer.ask("synthesize", Call(prompt, TOKENS_A_CELL * len(columns)))
    except ContextOverflowError as overflow:
        return await _row(task, columns, halved(evidence, overflow, services), services)
    verdicts, lines = Verdicts(task, evidence, services), reply.text.splitlines()
    values = _values([line for line in lines[: None if reply.finished else -1] if line.strip()], columns)
    if not values:
        name = name_of(evidence.passages[0].document)
        services.collector.reading.notes.append(f"The model's reply on {name} filled no column.")
    statements = filter(
        None, (_statement(column * bool(task.columns), value) for column, value in values.items())
    )
    checked = [await verdicts.on(statement) for statement in statements]
    answer = Answer(
        task, evidence, checked, conversation=[*prompt, {"role": "assistant", "content": reply.text}]
    )
    return await repair(answer, services) if failures(answer) else answer


def _values(lines: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """By their columns. With a line for each column, one that is labelled otherwise goes by its place."""
    known, values = {column.casefold(): column for column in columns}, dict[str, str]()
    for place, line in enumerate(lines):
        if found := _LABELLED.match(line):
            by_place = columns[place] if len(lines) == len(columns) else None
            if column := known.get(found[1].strip(" *").casefold(), by_place):
                values.setdefault(column, found[2].strip(" *"))
    return values


def _statement(column: str, value: str) -> Statement | None:
    """A cell is one claim, which is checked with the name of its column, if the model gave that one."""
    if not (said := list(sentences_in(value))) or said[0].not_found is not None:
        return None
    text = " ".join(f"{statement.lead} {statement.text}".strip() for statement in said)
    cites = tuple(cite for statement in said for cite in statement.cites)
    return (
        Statement(in_cell(("", column), text), cites, cell=("", column)) if column else Statement(text, cites)
    )


def _cells(answer: Answer, name: str, columns: Sequence[str]) -> list[Finding]:
    cells: dict[str, Finding] = {}
    for said, found in answer.checked:
        column = said.cell[1] if said.cell else columns[0]
        cells.setdefault(column, dataclasses.replace(found, cell=(name, column)))
    return list(cells.values())


def _says_something(cells: Sequence[Finding]) -> bool:
    return any(finding.published for finding in cells)

"""Remembered research: a run's published claims, each with its quote in the source that backed it.

A claim only helps to find its source again. What a later run reads and cites is that source's saved text.
"""

import contextlib
import dataclasses
import datetime
import hashlib
from collections.abc import Iterable

from research_engine.core.errors import UnreadableError
from research_engine.core.records import FAILED, TOLD, Document, Finding
from research_engine.inference.embedders import USUAL_TOKENS
from research_engine.library.chunks import Chunk, chunks_of
from research_engine.library.library import Library
from research_engine.library.records import Record, RecordStore, Scope
from research_engine.retrieval.passages import context

MEMORIES = Scope("agent_memories")


def remember(record_store: RecordStore, findings: Iterable[Finding]) -> None:
    cited: dict[Document, list[Chunk]] = {}
    for finding in findings:
        for quote in finding.evidence if finding.published and finding.verdict not in FAILED else ():
            text = " ".join(dict.fromkeys([finding.text, quote.quote]))
            cited.setdefault(quote.document, []).append(Chunk(quote.start, quote.end, context(quote), text))
    known = {entry.location: entry.id for entry in record_store.entries(MEMORIES)}
    records = []
    for source, chunks in cited.items():
        if source.location in known:
            chunks = [*_still_standing(record_store, known[source.location], source), *chunks]
        dated = dataclasses.replace(source, remembered=source.remembered or datetime.date.today().isoformat())
        records.append(
            Record(source.location, "agent_memories", document=dated, chunks=list(dict.fromkeys(chunks)))
        )
    record_store.store(records)


def keep_told(library: Library, message: str) -> None:
    """Something that the user said is kept as a source of its own, so that it is cited and can be deleted."""
    location = TOLD + hashlib.sha256(message.encode()).hexdigest()[:8]
    told = Document(
        location, message[:200], message, local=True, remembered=datetime.date.today().isoformat()
    )
    chunks = chunks_of(told, USUAL_TOKENS)
    library.record_store.store([Record(location, "agent_memories", document=told, chunks=chunks)])
    library.top_up(MEMORIES, 0)


def _still_standing(record_store: RecordStore, entry: int, source: Document) -> Iterable[Chunk]:
    """The earlier claims whose quotes the source still has, at their places in its present text."""
    with contextlib.suppress(UnreadableError):
        earlier = record_store.document(source.location, remembered=True).text
        for chunk in record_store.chunks(entry).values():
            start = (
                chunk.start if earlier == source.text else source.text.find(earlier[chunk.start : chunk.end])
            )
            if start >= 0:
                yield dataclasses.replace(chunk, start=start, end=start + chunk.end - chunk.start)

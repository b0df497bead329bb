"""What a result rests on besides its question, so that a stored one is not given after that has changed.

The web and the memory are left out: they change all the time.
"""

import contextlib
import dataclasses
import hashlib
from pathlib import Path

from research_engine.core.connections import split_credentials
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine.parts import Engine
from research_engine.flow.research import VERSION
from research_engine.library.collected import scope_today
from research_engine.library.records import Entry
from research_engine.runs.folder import Started
from research_engine.sources.files import documents_in, stamp_of

SOURCES, FLOW = "the sources", "the version of research-engine"
_SHAPE_AN_ANSWER = """llm_base_url llm_model llm_temperature llm_max_tokens llm_context model ranker
    checker multilingual multilingual_checker embedder embed_base_url max_chunk_tokens ocr_languages search
    semantic_boundary_threshold max_iterations max_urls read_url_max_chars evidence_tokens
    allow_unverified""".split()


class Inputs:
    """A named file counts by its content. A folder or an archive may be huge, and counts by its stamps."""

    def __init__(self, engine: Engine, request: Request) -> None:
        entries: list[Entry] = []
        if request.library:
            record_store = engine.library.record_store
            entries = record_store.entries(scope_today(request.collections, record_store.database))
        stamped = [*request.zims, *(file for folder in request.data_dirs for file in documents_in(folder))]
        sources = [
            *map(_content, request.files),
            *((str(file), stamp_of(file)) for file in stamped),
            *((entry.location, entry.sha256, bool(entry.error)) for entry in entries),
        ]
        self.digests = {SOURCES: _digest(sources), FLOW: _digest(VERSION), **_settings(engine.settings)}

    def changed_since(self, stored: Started) -> list[str]:
        if FLOW not in stored.inputs:
            return [FLOW]
        return [name for name, digest in self.digests.items() if stored.inputs.get(name, digest) != digest]


def _settings(settings: Settings) -> dict[str, str]:
    """By variable. Not even a digest of a password is stored."""
    variables = {field.name: field.metadata["variables"][0] for field in dataclasses.fields(settings)}
    values = {name: getattr(settings, name) for name in _SHAPE_AN_ANSWER}
    return {
        variables[name]: _digest(split_credentials(value)[0] if value and name.endswith("_url") else value)
        for name, value in values.items()
    } | {variables["file_password"]: _digest(bool(settings.file_password))}


def _content(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file():  # a pipe would be used up
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return "unread"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]

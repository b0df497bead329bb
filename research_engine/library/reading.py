"""Read files for the library, and stamp each so that it is read again only after a change."""

import collections
import dataclasses
import functools
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path

from research_engine import readers
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document
from research_engine.core.settings import Settings
from research_engine.core.threads import started
from research_engine.library.chunks import Chunk, chunk_tokens, chunks_of
from research_engine.library.records import Entry, Record
from research_engine.readers import ocr
from research_engine.readers.formats import reader_named_by
from research_engine.sources import zotero
from research_engine.sources.files import file_bytes, local_document
from research_engine.sources.guard import READERS

AHEAD_FILES = 64
AHEAD_BYTES = 8_000_000


class Stamps:
    """A stamp is how a file would be read, a `|`, the signs of a change, an `@`, and its drive."""

    def __init__(self, settings: Settings) -> None:
        self._way = f"v{readers.VERSION} {chunk_tokens(settings)}"
        self._limits = f"{settings.reader_timeout} {settings.reader_memory_mb}"
        self._tesseract = ocr.find_tesseract(settings.ocr_languages)
        self._records = functools.cache(_records_if_readable)

    def of(self, location: str) -> str:
        way = self._way
        if self._tesseract and reader_named_by(Path(location)) in ("pdf", "picture", "archive", "mail"):
            way += f" {self._tesseract.languages}"
        folder = Path(location).parent
        if zotero.is_an_attachment(folder) and (record := self._records(folder.parents[1]).get(folder.name)):
            # Zotero looks a paper up only after it has stored the file, and its user corrects the record.
            way += f" {hashlib.sha256(ascii(record).encode()).hexdigest()[:12]}"
        try:
            file = os.stat(location)
        except OSError:
            return f"{way}|unknown {self._limits}"
        return f"{way}|{file.st_size} {file.st_mtime_ns} {file.st_ctime_ns} {self._limits}@{file.st_dev}"


def _records_if_readable(folder: Path) -> Mapping[str, zotero.Record]:
    try:
        return zotero.records_in(folder)
    except UnreadableError:  # reading the file tells of it
        return {}


def cut(document: Document, settings: Settings) -> list[Chunk]:
    return chunks_of(document, chunk_tokens(settings))


def read_all(waiting: Sequence[Record], known: Mapping[str, Entry], settings: Settings) -> Iterator[Record]:
    """In order, with enough read ahead to keep the readers busy while we index, in bounded memory."""
    ahead: collections.deque[tuple[Future[Record], int]] = collections.deque()
    for record in waiting:
        ahead.append((started(_read, record, known.get(record.location), settings), _size(record)))
        while len(ahead) > AHEAD_FILES or (len(ahead) > READERS and sum(n for _, n in ahead) > AHEAD_BYTES):
            yield ahead.popleft()[0].result()
    yield from (future.result() for future, _ in ahead)


def _size(record: Record) -> int:
    try:
        return os.path.getsize(record.location)
    except OSError:
        return 0


def _read(record: Record, earlier: Entry | None, settings: Settings) -> Record:
    """With no document or error if the content is as stored, and with no hash if it did not open."""
    try:
        body = file_bytes(Path(record.location))
        way = record.stamp.partition("|")[0]
        record = dataclasses.replace(record, sha256=hashlib.sha256(body).hexdigest())
        if (
            earlier
            and not earlier.error
            and (earlier.sha256, earlier.stamp.partition("|")[0]) == (record.sha256, way)
        ):
            return record
        if earlier and (earlier.collection, earlier.sha256, earlier.error) == (
            "documents",
            record.sha256,
            None,
        ):
            zotero.record_of(Path(record.location))  # if that fails, what is stored is the better
        document = local_document(body, Path(record.location), settings)
    except UnreadableError as error:
        return dataclasses.replace(record, error=str(error))
    return dataclasses.replace(record, document=document, chunks=cut(document, settings))

"""The documents read so far, searchable by keyword."""

import bisect
import hashlib
import threading

from research_engine.records import Document, Passage
from research_engine.retrieval.keywords import Keywords
from research_engine.retrieval.passages import passages, with_context
from research_engine.sources.addresses import page_key


class Index:
    def __init__(self) -> None:
        self.documents: list[Document] = []
        self._known: dict[str, Document] = {}
        self._passages: list[Passage] = []
        self._rows: dict[Document, range] = {}
        self._lock = threading.Lock()
        self._keywords = Keywords()

    def find(self, location: str) -> Document | None:
        return self._known.get(page_key(location))

    def add(self, document: Document) -> Document:
        """The document as kept: an earlier one, if it is the same page or the same text."""
        keys = (page_key(document.location), hashlib.sha256(document.text.encode()).hexdigest())
        with self._lock:
            kept = next((self._known[key] for key in keys if key in self._known), document)
            self._known.update(dict.fromkeys(keys, kept))
            if kept not in self._rows:
                first = len(self._passages)
                self._passages += passages(document)
                self._rows[document] = rows = range(first, len(self._passages))
                self._keywords.add((row, with_context(self._passages[row])) for row in rows)
                self.documents.append(document)
        return kept

    def passages_of(self, document: Document) -> list[Passage]:
        rows = self._rows[document]
        return self._passages[rows.start : rows.stop]

    def passages_near(self, sentence: Passage) -> list[Passage]:
        """The passage that holds a sentence, and those on either side of it."""
        rows = self._rows[sentence.document]
        after = bisect.bisect_right(
            self._passages, sentence.start, rows.start, rows.stop, key=lambda p: p.start
        )
        return self._passages[max(after - 2, rows.start) : min(after + 1, rows.stop)]

    def search(self, query: str, limit: int, within: Document | None = None) -> list[Passage]:
        """The best passages by BM25."""
        with self._lock:
            rows = self._rows[within] if within else range(len(self._passages))
            return [self._passages[row] for row in self._keywords.search(query, limit, rows)]

"""The documents read so far, searchable by keyword."""

import bisect
import hashlib
import itertools
import threading
from collections.abc import Iterable

from research_engine.core.addresses import page_key
from research_engine.core.records import Document, Passage
from research_engine.retrieval.copies import are_copies, fingerprint, preferred, works_of
from research_engine.retrieval.keywords import Keywords
from research_engine.retrieval.passages import passages, with_context
from research_engine.retrieval.sentences import Span
from research_engine.retrieval.substance import is_reference, is_word_list


class Index:
    def __init__(self) -> None:
        self.documents: list[Document] = []
        self._known: dict[str, Document] = {}
        self._passages: list[Passage] = []
        self._rows: dict[Document, range] = {}
        self._sections = [0]  # the row at which each begins, and the last ends
        self._marks: dict[Document, frozenset[int]] = {}
        self._lock = threading.Lock()
        self._keywords = Keywords()
        self._word_lists = Keywords()  # apart, since they would match every query
        self._suggested: dict[str, list[tuple[str, Span]]] = {}

    def find(self, location: str) -> Document | None:
        return self._known.get(page_key(location))

    def add(self, document: Document) -> Document:
        """The document as kept. Of two copies of one text, only the preferred one is."""
        keys = (
            page_key(document.location),
            hashlib.sha256(document.text.encode()).hexdigest(),
            *works_of(document),
        )
        # Two versions of a contract differ little and both matter, so files are copies only if equal.
        marks = frozenset() if document.local else fingerprint(document)
        with self._lock:
            copies = (other for other, known in self._marks.items() if are_copies(marks, known))
            twin = next(filter(None, map(self._known.get, keys[1:])), None) or next(copies, None)
            kept = self._known.get(keys[0]) or (preferred(twin, document) if twin else document)
            self._known.update(dict.fromkeys(keys, kept))
            if kept not in self._rows:
                if twin:
                    self._retire(twin)
                if marks:
                    self._marks[document] = marks
                first = len(self._passages)
                self._passages += (passage for passage in passages(document) if not is_reference(passage))
                self._rows[document] = rows = range(first, len(self._passages))
                for _, section in itertools.groupby(self._passages[first:], lambda p: p.headings):
                    self._sections.append(self._sections[-1] + len(list(section)))
                self._keywords_of(document).add((row, with_context(self._passages[row])) for row in rows)
                self.documents.append(document)
        return kept

    def _keywords_of(self, document: Document) -> Keywords:
        return self._word_lists if is_word_list(document) else self._keywords

    def _retire(self, document: Document) -> None:
        """Take a copy out of the search. What already cites it still can."""
        self._marks.pop(document, None)
        self._keywords_of(document).remove(
            (row, with_context(self._passages[row])) for row in self._rows[document]
        )
        self._known = {key: kept for key, kept in self._known.items() if kept is not document}
        self.documents.remove(document)

    def passages_of(self, document: Document) -> list[Passage]:
        rows = self._rows[document]
        return self._passages[rows.start : rows.stop]

    def under_the_heading_of(self, passage: Passage) -> list[Passage]:
        rows = self._rows[passage.document]
        row = bisect.bisect_left(self._passages, passage.start, rows.start, rows.stop, key=lambda p: p.start)
        after = bisect.bisect_right(self._sections, row)
        return self._passages[self._sections[after - 1] : self._sections[after]]

    def passage_at(self, document: Document, offset: int) -> Passage | None:
        rows = self._rows[document]
        after = bisect.bisect_right(self._passages, offset, rows.start, rows.stop, key=lambda p: p.start)
        return self._passages[after - 1] if after > rows.start else None

    def search(self, query: str, limit: int) -> list[Passage]:
        """The best passages by BM25."""
        with self._lock:
            rows = range(len(self._passages))
            found = self._keywords.search(query, limit, rows) or self._word_lists.search(query, 1, rows)
            return [self._passages[row] for row in found]

    def suggest(self, query: str, location: str, spans: Iterable[Span]) -> None:
        """Note the stretches that a searcher matched by meaning, for when their document is read."""
        self._suggested.setdefault(query, []).extend((location, span) for span in spans)

    def suggested(self, query: str) -> list[Passage]:
        return [
            passage
            for location, (start, end) in self._suggested.get(query, [])
            if (document := self.find(location))
            for passage in self.passages_of(document)
            if passage.start < end and start < passage.end
        ]

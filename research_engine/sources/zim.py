"""Kiwix archives. An article's location is `FILE#ENTRY`."""

import dataclasses
import itertools
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from research_engine.core.errors import UnreadableError, UsageError
from research_engine.core.records import Document
from research_engine.core.settings import Settings
from research_engine.readers.text import one_line
from research_engine.sources.guard import read_guarded

_PARAGRAPH = re.compile(r"<p\b[^<>]*+>((?:(?!<p\b).){0,3000}?)</p>", re.S)


class ZimArchive:
    def __init__(self, path: Path, settings: Settings) -> None:
        try:
            from libzim.reader import Archive
        except ImportError:
            raise UsageError('Reading a ZIM file needs the zim extra. Run `pip install ".[zim]"`.') from None
        try:
            self._archive: Any = Archive(path)
        except RuntimeError:
            raise UnreadableError(f"{path} is not a whole ZIM file. Download it again.") from None
        self.path, self._settings = path, settings
        self._lock = threading.Lock()  # libzim's search is not thread-safe

    @property
    def has_full_text(self) -> bool:
        return bool(self._archive.has_fulltext_index)

    def with_words(self, words: str, limit: int) -> list[str]:
        """Entries that hold all the words."""
        from libzim.search import Query, Searcher

        with self._lock:
            found = Searcher(self._archive).search(Query().set_query(words))
            return self._articles(found.getResults(0, limit))

    def with_title(self, words: str, limit: int) -> list[str]:
        from libzim.suggestion import SuggestionSearcher

        with self._lock:
            return self._articles(SuggestionSearcher(self._archive).suggest(words).getResults(0, limit))

    def preview(self, entry: str) -> tuple[str, str]:
        """An article's title and opening words, without the cost of reading it."""
        item = self._item(entry)
        markup = bytes(item.content[:200_000]).decode(errors="replace")
        paragraphs = (re.sub("<[^<>]*>", "", found[1]) for found in _PARAGRAPH.finditer(markup))
        return one_line(item.title), one_line(" ".join(itertools.islice(paragraphs, 3)))[:400]

    def article(self, entry: str | None = None) -> Document:
        """By default the main page. Its date is the archive's."""
        item = self._item(entry)
        document = read_guarded(bytes(item.content), item.path, self._settings, item.mimetype)
        dated = "Date" in self._archive.metadata_keys
        return dataclasses.replace(
            document,
            location=f"{self.path}#{item.path}",
            title=one_line(item.title) or document.title,
            date=one_line(self._archive.get_metadata("Date").decode(errors="replace")) if dated else None,
            local=True,
        )

    def _item(self, entry: str | None) -> Any:
        try:
            return (self._archive.get_entry_by_path(entry) if entry else self._archive.main_entry).get_item()
        except KeyError:
            raise UnreadableError("the archive has no such article") from None
        except RuntimeError as error:
            raise UnreadableError(f"the archive does not give it ({error})") from None

    def _articles(self, entries: Iterator[str]) -> list[str]:
        """After redirects, and each once."""
        items = map(self._item, entries)
        return list(
            dict.fromkeys(item.path for item in items if re.search("^text/(?:html|plain)|pdf", item.mimetype))
        )

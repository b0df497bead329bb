"""BM25 over numbered texts, by SQLite's FTS5."""

import itertools
import sqlite3
import weakref
from collections.abc import Iterable

from research_engine.retrieval.words import STOP_WORDS, tokens

_QUERY_WORDS = 200


class Keywords:
    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(
            "CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter unicode61')"
        )
        weakref.finalize(self, self._db.close).atexit = False

    def add(self, texts: Iterable[tuple[int, str]]) -> None:
        rows = ((row, " ".join(tokens(text))) for row, text in texts)
        self._db.executemany("INSERT INTO words(rowid, text) VALUES (?, ?)", rows)

    def remove(self, texts: Iterable[tuple[int, str]]) -> None:
        rows = ((row, " ".join(tokens(text))) for row, text in texts)
        self._db.executemany("INSERT INTO words(words, rowid, text) VALUES ('delete', ?, ?)", rows)

    def search(self, query: str, limit: int, rows: range) -> list[int]:
        """The best rows within a range. Every word is quoted, so none is taken as an operator."""
        words = [word for word in tokens(query) if word not in STOP_WORDS] or tokens(query)
        # What one writer spells "back up", another spells "backup".
        words += [one + other for one, other in itertools.pairwise(tokens(query)) if (one + other).isascii()]
        match = " OR ".join(f'"{word}"' for word in list(dict.fromkeys(words))[:_QUERY_WORDS])
        found = self._db.execute(
            "SELECT rowid FROM words WHERE words MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rank LIMIT ?",
            (match or '""', rows.start, rows.stop, limit),
        )
        return [row for (row,) in found]

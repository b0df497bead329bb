"""BM25 over the library's chunks."""

import json
import re
import sqlite3
from collections.abc import Sequence

from research_engine.library.database import Database
from research_engine.retrieval.words import CJK, STOP_WORDS, tokens

_HAS_CJK = re.compile(f"[{CJK}]")
_QUERY_WORDS = 40
_SCORED_CHUNKS = 30_000  # BM25 costs time for each chunk that matches, and common words add little


def pairs(text: str) -> str:
    """SQLite's tokenizer does not split Chinese or Japanese, so such text is also indexed in this form."""
    return " ".join(tokens(text)) if _HAS_CJK.search(text) else ""


def best_chunks(database: Database, query: str, documents: Sequence[int], limit: int) -> list[int]:
    with database.reading() as db:
        rows = db.execute(
            "SELECT rowid FROM words WHERE words MATCH ? AND +rowid IN "
            "(SELECT id FROM chunks WHERE document IN (SELECT value FROM json_each(?))) "
            "ORDER BY bm25(words) LIMIT ?",
            (" OR ".join(_telling_words(db, query)) or '""', json.dumps(documents), limit),
        )
        return [row[0] for row in rows]


def best_documents(database: Database, query: str, documents: Sequence[int]) -> list[int]:
    """Those that match, by their best chunks."""
    with database.reading() as db:
        rows = db.execute(
            "SELECT document FROM words CROSS JOIN chunks ON id = words.rowid WHERE words MATCH ? "
            "AND document IN (SELECT value FROM json_each(?)) ORDER BY bm25(words), document",
            (" OR ".join(_telling_words(db, query)) or '""', json.dumps(documents)),
        )
        return list(dict.fromkeys(row[0] for row in rows))


def _telling_words(db: sqlite3.Connection, query: str) -> list[str]:
    """Each quoted, so that none is taken as an operator; the rarest first, while they are affordable."""
    found = tokens(query) if _HAS_CJK.search(query) else re.findall(r"\d+(?:[.,]\d+)+|[^\W_]+", query.lower())
    words = [word for word in found if word not in STOP_WORDS] or found
    # One character is the start of a pair.
    quoted = [f'"{word}"' + "*" * bool(_HAS_CJK.fullmatch(word)) for word in dict.fromkeys(words)]
    count = "SELECT count(*) FROM words WHERE words MATCH ?"
    kept, total = list[str](), 0
    for chunks, word in sorted((db.execute(count, (w,)).fetchone()[0], w) for w in quoted[:_QUERY_WORDS]):
        if chunks and (total + chunks <= _SCORED_CHUNKS or len(kept) < 2):
            kept.append(word)
            total += chunks
    return kept

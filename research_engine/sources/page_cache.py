"""Pages that were read lately, and the hosts that asked for a pause. A fault here only costs a fetch."""

import contextlib
import re
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from research_engine import readers
from research_engine.core.addresses import without_tracking
from research_engine.core.records import Document
from research_engine.core.settings import Settings
from research_engine.sources.fetcher import Download

LONGEST_PAUSE = 3600
_DOCUMENT = TypeAdapter(Document)
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS pages(
    url TEXT PRIMARY KEY, size, stored, max_age, allowances, document, location, pdf);
CREATE INDEX IF NOT EXISTS by_location ON pages(location);
CREATE TABLE IF NOT EXISTS pauses(host TEXT PRIMARY KEY, until);
"""


def _key(url: str) -> str:
    """What an earlier reader made of a page is not used again."""
    return f"{readers.VERSION} {without_tracking(url)}"


class PageCache:
    def __init__(self, settings: Settings) -> None:
        self._path = settings.home / "cache" / "pages-v2.sqlite3"
        self._lifetime = settings.page_cache_hours * 3600 if settings.page_cache_mb else 0
        self._bytes = settings.page_cache_mb * 10**6

    def get(self, url: str, allowed: frozenset[str]) -> Document | None:
        """A page from a private host is given only to a request that may fetch it."""
        with self._database() as db:
            row = db.execute(
                """SELECT allowances, document FROM pages
                WHERE url = ? AND typeof(allowances) = 'text'
                AND ? BETWEEN stored AND stored + min(max_age, ?)""",
                (_key(url), time.time(), self._lifetime),
            ).fetchone()
            if row and set(row[0].split()) <= allowed:
                return _DOCUMENT.validate_json(row[1])
        return None

    def put(self, url: str, download: Download, document: Document) -> None:
        """In one transaction. What was kept of the page goes, even if this version may not be kept."""
        stated = re.search(r"\bmax-age=(\d{1,9})", download.cache_control)
        max_age = min(self._lifetime, int(stated[1])) if stated else self._lifetime
        may_keep = max_age and not re.search("no-store|no-cache", download.cache_control)
        with self._database() as db:
            stored, hosts = _DOCUMENT.dump_json(document), " ".join(download.allowances)
            pdf = download.body if document.pages else b""
            db.execute("DELETE FROM pages WHERE url = ?", (_key(url),))
            if may_keep and (size := len(stored) + len(pdf)) <= self._bytes:
                row = (_key(url), size, time.time(), max_age, hosts, stored, document.location, pdf)
                db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            db.execute(
                """DELETE FROM pages WHERE stored + max_age < ? OR rowid IN (
                    SELECT rowid
                    FROM (SELECT rowid, sum(size) OVER (ORDER BY stored DESC) AS total FROM pages)
                    WHERE total > ?)""",
                (time.time(), self._bytes),
            )

    def original(self, location: str) -> bytes | None:
        with self._database() as db:
            for (pdf,) in db.execute(
                "SELECT pdf FROM pages WHERE location = ? AND typeof(pdf) = 'blob' ORDER BY stored DESC",
                (location,),
            ):
                return bytes(pdf)
        return None

    def pause(self, host: str, seconds: float) -> None:
        with self._database() as db:
            db.execute("DELETE FROM pauses WHERE until < ?", (time.time(),))
            db.execute("REPLACE INTO pauses VALUES (?, ?)", (host, time.time() + min(seconds, LONGEST_PAUSE)))

    def pause_left(self, host: str) -> float:
        with self._database() as db:
            query = "SELECT until - :now FROM pauses WHERE host = :host AND until - :now BETWEEN 0 AND :most"
            for (left,) in db.execute(query, {"now": time.time(), "host": host, "most": LONGEST_PAUSE}):
                return float(left)
        return 0.0

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """A transaction that ends in silence if it fails. A damaged file goes, so that the next one works."""
        try:
            db = self._opened(self._path)
        except (OSError, sqlite3.Error, ValueError) as error:
            self._discard_if_damaged(error)
            db = self._opened(Path(":memory:"))
        try:
            with contextlib.closing(db), db:
                yield db
        except (sqlite3.Error, ValueError) as error:
            self._discard_if_damaged(error)

    @staticmethod
    def _opened(path: Path) -> sqlite3.Connection:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as failing:
            db = failing.enter_context(contextlib.closing(sqlite3.connect(path)))
            db.executescript(_SCHEMA)
            failing.pop_all()
        return db

    def _discard_if_damaged(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            with contextlib.suppress(OSError):
                self._path.unlink()

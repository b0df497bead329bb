"""The test site's search. As a web engine does, it weighs sites, titles, links, passages and meaning."""

import itertools
import math
import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from research_engine.inference.embedders import Embedder
from research_engine.retrieval.ranking import fused
from research_engine.retrieval.words import STOP_WORDS

RESULTS = 30
PASSAGE_WORDS = 100
OPENING_CHARS = 200  # of a page, which are embedded with its title
_TABLE = "fts5(title, text, headings, links, cited UNINDEXED, tokenize=porter)"
_PASSAGE_TABLE = "fts5(title, text, page UNINDEXED, tokenize=porter)"
_PAGES = """SELECT rowid - 1 FROM pages WHERE pages MATCH ?
    ORDER BY bm25(pages, 10, 1, 5, 5) * (1 + cited / 20) LIMIT ?"""
_PASSAGES = "SELECT page, text FROM passages WHERE passages MATCH ? ORDER BY bm25(passages, 2, 1) LIMIT ?"


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    text: str
    markup: bytes
    headings: str = ""
    links: tuple[tuple[str, str], ...] = ()  # each target's path, and the link's words

    @property
    def name(self) -> str:
        """With the words of its address, which name its site."""
        return f"{' '.join(re.findall('[a-z]+', self.path))}: {self.title}"


class SearchEngine:
    """Without an embedder it goes by words alone."""

    def __init__(self, pages: Sequence[Page], embedder: Embedder | None) -> None:
        self._pages, self._embedder, self._lock = pages, embedder, threading.Lock()
        incoming = defaultdict[str, list[str]](list)
        for page in pages:
            for target, words in page.links:
                incoming[target] += [words] * (target != page.path)
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(f"CREATE VIRTUAL TABLE pages USING {_TABLE}")
        self._db.execute(f"CREATE VIRTUAL TABLE passages USING {_PASSAGE_TABLE}")
        for number, page in enumerate(pages):
            links, text = incoming[page.path], page.text.split()
            self._db.executemany(
                "INSERT INTO passages VALUES (?, ?, ?)",
                (
                    (page.name, " ".join(text[at : at + PASSAGE_WORDS]), number)
                    for at in range(0, len(text), PASSAGE_WORDS)
                ),
            )
            row = page.name, page.text, page.headings, " ".join(set(links)), math.log1p(len(links))
            self._db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", row)
        openings = [f"{page.name[:120]}. {page.text}"[:OPENING_CHARS] for page in pages]
        self._vectors = embedder.embed(openings) if embedder else None

    def search(self, query: str) -> list[tuple[Page, str]]:
        """The best pages, each with its snippet."""
        words = re.findall(r"\w+(?:\.\d+)*", query)
        words = [word for word in words if word.lower() not in STOP_WORDS] or words
        match = " OR ".join(f'"{term}"' for term in [*words, *map(" ".join, itertools.pairwise(words))])
        with self._lock:
            whole = [row for (row,) in self._db.execute(_PAGES, (match or '""', RESULTS))]
            passages = self._db.execute(_PASSAGES, (match or '""', 5 * RESULTS)).fetchall()
        snippets = dict(passages[::-1])
        rankings = [whole, list(dict.fromkeys(row for row, _ in passages))]
        if self._embedder and self._vectors is not None:
            (asked,) = self._embedder.embed([query[:OPENING_CHARS]])
            rankings.append(np.argsort(-self._vectors @ asked)[:RESULTS].tolist())
        best = fused(rankings, damping=5)[:RESULTS]
        return [(self._pages[n], snippets.get(n, self._pages[n].text)[:OPENING_CHARS]) for n in best]

"""A corpus served as a web site with a keyword search, for searx to use as its one engine."""

import functools
import html
import itertools
import json
import math
import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urljoin, urlsplit

import lxml.html

from research_engine.retrieval.words import STOP_WORDS

RESULTS_PER_PAGE = 10
_PAGE = (
    '<!doctype html><html><head><meta charset="utf-8"><title>{title}</title></head><body>'
    '<nav><a href="/">Home</a></nav><article><h1>{title}</h1>{body}</article></body></html>'
)


_MAIN = "(//*[@role='main'] | //body[not(//*[@role='main'])])"


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    text: str
    markup: bytes
    headings: str = ""
    links: tuple[tuple[str, str], ...] = ()  # each target's path, and the link's words


def load(corpus: Path) -> Iterator[Page]:
    """A JSONL file of `{title, text}`, or a folder of HTML files."""
    if corpus.is_dir():
        yield from map(functools.partial(_manual_page, corpus), sorted(corpus.rglob("*.html")))
        return
    with corpus.open(encoding="utf-8") as lines:
        for number, row in enumerate(map(json.loads, lines)):
            yield article(f"/{corpus.stem}/{number}", row["title"], row["text"])


def _manual_page(root: Path, file: Path) -> Page:
    """Indexed by what it says itself, as a web engine would: not by menus, nor by its lists of links."""
    tree: Any = lxml.html.fromstring(markup := file.read_bytes())
    title = tree.xpath("string(//*[@role='main']//h1)") or tree.xpath("string(//title)")
    text = tree.xpath(f"{_MAIN}//text()[not(ancestor::a[@href] or ancestor::script or ancestor::style)]")
    text += tree.xpath(f"{_MAIN}//p//a[@href]//text()")
    headings = tree.xpath(f"{_MAIN}//*[self::h1 or self::h2 or self::h3 or self::h4]//text()")
    path = f"/{root.as_posix().rpartition('/doc/')[2].strip('/')}/{file.relative_to(root).as_posix()}"
    links = {
        (urljoin(path, a.get("href")).partition("#")[0], a.text_content())
        for a in tree.xpath("//p//a[@href]")
    }
    words = " ".join(" ".join(text).split())
    return Page(path, title.rstrip("¶"), words, markup, " ".join(headings), tuple(sorted(links)))


def article(path: str, title: str, text: str) -> Page:
    body = "".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n") if line.strip())
    return Page(path, title, text, _PAGE.format(title=html.escape(title), body=body).encode())


class Site(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, pages: Iterable[Page], port: int = 0) -> None:
        self.pages = {page.path: page for page in pages}
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(
            "CREATE VIRTUAL TABLE pages USING fts5(path UNINDEXED, title, text, headings, links,"
            " cited UNINDEXED, tokenize=porter)"
        )
        incoming = defaultdict[str, list[str]](list)
        for page in self.pages.values():
            for target, words in page.links:
                incoming[target] += [words] * (target != page.path)
        self._db.executemany(
            "INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)",
            [
                (
                    path,
                    p.title,
                    p.text,
                    p.headings,
                    " ".join(set(incoming[path])),
                    math.log1p(len(incoming[path])),
                )
                for path, p in self.pages.items()
            ],
        )
        super().__init__(("127.0.0.1", port), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"

    def search(self, query: str, page: int) -> list[dict[str, str]]:
        """BM25 over a page's title, text, headings and the links to it. A page that many link to gains."""
        words = re.findall(r"\w+(?:\.\d+)*", query)
        words = [word for word in words if word.lower() not in STOP_WORDS] or words
        match = (
            " OR ".join(f'"{term}"' for term in [*words, *map(" ".join, itertools.pairwise(words))]) or '""'
        )
        with self._lock:
            rows = self._db.execute(
                "SELECT path, title, snippet(pages, 2, '', '', '…', 30) FROM pages WHERE pages MATCH ? "
                "ORDER BY bm25(pages, 0, 10, 1, 5, 5) * (1 + cited / 20) LIMIT ? OFFSET ?",
                (match, RESULTS_PER_PAGE, RESULTS_PER_PAGE * (page - 1)),
            ).fetchall()
        return [
            {"url": f"http://{self.host}{quote(p)}", "title": title, "snippet": text}
            for p, title, text in rows
        ]


class _Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/search":
            asked = parse_qs(url.query)
            results = self.server.search(asked.get("q", [""])[0], int(asked.get("page", ["1"])[0]))
            self._send(json.dumps({"results": results}).encode(), "application/json")
        elif page := self.server.pages.get(unquote(url.path)):
            self._send(page.markup, "text/html")
        else:
            self.send_error(404)

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass

"""A corpus served as a web site with a search, for searx to use as its one engine."""

import functools
import html
import json
from collections.abc import Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urljoin, urlsplit

import lxml.html

from benchmarks.search import Page, SearchEngine
from research_engine.inference.embedders import Embedder

RESULTS_PER_PAGE = 10
_PAGE = (
    '<!doctype html><html><head><meta charset="utf-8"><title>{title}</title></head><body>'
    '<nav><a href="/">Home</a></nav><article><h1>{title}</h1>{body}</article></body></html>'
)


_MAIN = "(//*[@role='main'] | //body[not(//*[@role='main'])])"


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

    def __init__(self, pages: Iterable[Page], port: int = 0, embedder: Embedder | None = None) -> None:
        self.pages = {page.path: page for page in pages}
        self._engine = SearchEngine(list(self.pages.values()), embedder)
        super().__init__(("127.0.0.1", port), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"

    def search(self, query: str, page: int) -> list[dict[str, str]]:
        found = self._engine.search(query)[RESULTS_PER_PAGE * (page - 1) : RESULTS_PER_PAGE * page]
        return [
            {"url": f"http://{self.host}{quote(p.path)}", "title": p.title, "snippet": text}
            for p, text in found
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

"""Run a command against a corpus behind Debian's searx.

    python -m benchmarks.web CORPUS... -- research eval QUESTIONS.jsonl

With no command, it prints the settings to use and serves until Ctrl-C.
"""

import contextlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.search import Page
from benchmarks.site import Site, load
from research_engine.core.settings import Settings
from research_engine.inference.embedders import Embedder, load_embedder

SEARX = "searx-run"
_SHARE = "/usr/share/python3-searx"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def loopback_web(pages: Iterable[Page], embedder: Embedder | None = None) -> Iterator[dict[str, str]]:
    """Serve the pages and a searx over them; yields the settings that point at both."""
    port = free_port()
    with Site(pages, embedder=embedder) as site, tempfile.TemporaryDirectory() as scratch:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        settings, log = Path(scratch, "searx.yml"), Path(scratch, "log")
        settings.write_text(json.dumps(_searx_settings(port, site.host)))  # JSON is YAML
        with log.open("wb") as output:
            searx = subprocess.Popen(
                [SEARX],
                env={"PATH": os.environ["PATH"], "SEARX_SETTINGS_PATH": str(settings)},
                stdout=output,
                stderr=output,
            )
        try:
            while not _listens(port):
                if searx.poll() is not None:
                    raise RuntimeError(f"searx did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield {"SEARXNG_URL": f"http://127.0.0.1:{port}", "FETCH_ALLOW_HOSTS": site.host}
        finally:
            searx.kill()
            searx.wait()
            site.shutdown()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _searx_settings(port: int, site: str) -> dict[str, object]:
    engine = {
        "name": "site",
        "engine": "json_engine",
        "shortcut": "s",
        "categories": "general",
        "enable_http": True,
        "paging": True,
        "timeout": 15.0,
        "search_url": f"http://{site}/search?q={{query}}&page={{pageno}}",
        "results_query": "results",
        "url_query": "url",
        "title_query": "title",
        "content_query": "snippet",
    }
    return {
        "general": {"instance_name": "loopback"},
        "search": {
            "safe_search": 0,
            "autocomplete": "",
            "default_lang": "",
            "ban_time_on_fail": 0,
            "max_ban_time_on_fail": 0,
        },
        "server": {
            "port": port,
            "bind_address": "127.0.0.1",
            "secret_key": secrets.token_hex(),
            "base_url": False,
        },
        "ui": {
            "static_path": f"{_SHARE}/static",
            "templates_path": f"{_SHARE}/templates",
            "default_theme": "oscar",
            "default_locale": "",
        },
        "outgoing": {"request_timeout": 15.0},
        "locales": {"en": "English"},
        "doi_resolvers": {"none": "http://127.0.0.1/"},
        "default_doi_resolver": "none",
        "engines": [engine],
    }


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    corpora, command = list(map(Path, arguments[:split])), arguments[split + 1 :]
    if not corpora or not all(corpus.exists() for corpus in corpora):
        print(__doc__, file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that searx is stopped too
    pages = (page for corpus in corpora for page in load(corpus))
    with loopback_web(
        pages, load_embedder(Settings.load(), lambda note: print(note, file=sys.stderr))
    ) as settings:
        if command:
            return subprocess.call(command, env=os.environ | settings)
        print("export", *(f"{name}={value}" for name, value in settings.items()), flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

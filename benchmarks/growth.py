"""Ten times the work, with a scripted model: `python -m benchmarks.growth FOLDER`, on an idle machine.

FOLDER is a manual of 200 HTML pages or more. A deep report has one part and then ten, each on one of its
pages, and a table has a row for 20 of them and then 200. All but the chat model is real.
"""

import contextlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil

from benchmarks.peers import RESEARCH
from benchmarks.server import ScriptedModel
from benchmarks.site import load
from benchmarks.web import loopback_web

SENTENCES = 10  # of a section


class Copyist(ScriptedModel):
    """It answers with sentences that it was shown, so each is checked and published."""

    def reply_to(self, message: str) -> str:
        if message.startswith("For each"):
            return "Kind: each\nColumn: Subject"
        shown = [f"{text} [{n}]." for n, text in re.findall(r"\[(\d+)\] ([A-Z][^\[\n]{40,200})\.", message)]
        shown = shown or ["Not found"]
        return f"Subject: {shown[0]}" if "\nColumns: " in message else " ".join(shown[:SENTENCES])


def measure(name: str, variables: Mapping[str, str], *arguments: str) -> None:
    with tempfile.TemporaryDirectory() as home, open(Path(home, "printed"), "w+b") as printed:
        began, peak = time.monotonic(), 0
        env = os.environ | variables | {"RESEARCH_HOME": home}
        with psutil.Popen([*RESEARCH, "ask", "--json", *arguments], env=env, stdout=printed) as run:
            while run.poll() is None:
                with contextlib.suppress(psutil.Error):  # a reader may end meanwhile
                    peak = max(peak, sum(p.memory_info().rss for p in [run, *run.children(recursive=True)]))
                time.sleep(0.2)
        seconds = time.monotonic() - began
        if run.returncode:
            raise subprocess.CalledProcessError(run.returncode, name)
        printed.seek(0)
        result = json.load(printed)
    published = sum(claim["published"] for claim in result["claims"])
    print(f"{name}: {seconds:.0f} s, {peak / 1e6:.0f} MB, {published} claims", flush=True)


@contextlib.contextmanager
def copyist() -> Iterator[dict[str, str]]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Copyist) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        yield {"LLM_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1"}
        model.shutdown()


def main(manual: Path, scratch: Path) -> None:
    pages = list(zip(sorted(manual.rglob("*.html")), load(manual), strict=True))
    chosen = random.Random(0).sample(pages, 200)
    with copyist() as model, loopback_web(page for _, page in pages) as web:
        for count in (1, 10):
            sections = (f"Section: {page.title}\n" for _, page in chosen[:count])
            (plan := scratch / "plan.txt").write_text(f"Question: What is it?\n{''.join(sections)}", "utf-8")
            measure(f"Parts, {count}", model | web, "--depth=deep", f"--plan-file={plan}")
        for count in (20, 200):
            (folder := scratch / str(count)).mkdir()
            for number, (file, _) in enumerate(chosen[:count]):
                shutil.copy(file, folder / f"{number}.html")
            measure(f"Documents, {count}", model, f"--data-dir={folder}", "For each page, what is it about?")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))

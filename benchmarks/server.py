"""The server under load, with a scripted model: `python -m benchmarks.server`, on an idle machine."""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from benchmarks.web import free_port
from research_engine.core.settings import Settings
from research_engine.sources.browser import find_chromium

FACT = "Ingrid Halvorsen designed the Velmora Bridge."
RUNS, HISTORY = 50, 1000


class ScriptedModel(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._send(json.dumps({"data": [{"id": "scripted"}]}))

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        delta = {"content": self.reply_to(messages[-1]["content"])}
        chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
        self._send(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

    def reply_to(self, message: str) -> str:
        return FACT

    def _send(self, body: str) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


async def load(url: str, home: Path) -> None:
    async with httpx.AsyncClient(base_url=url, timeout=600, trust_env=False) as http:
        body = {"question": "Who designed the Velmora Bridge?", "depth": "quick"}
        runs = asyncio.gather(*(http.post("/api/research", json=body) for _ in range(RUNS)))
        seconds = await asyncio.to_thread(health_times, url, runs)
    outcomes = Counter(reply.json().get("status", reply.status_code) for reply in runs.result())
    p95 = statistics.quantiles(seconds, n=20)[-1]
    print(f"{RUNS} runs at once: {dict(outcomes)}; {len(list(home.glob('runs/*/result.json')))} on disk")
    print(
        f"/health meanwhile (n = {len(seconds)}): p95 {p95 * 1000:.0f} ms, most {max(seconds) * 1000:.0f} ms"
    )


def health_times(url: str, runs: asyncio.Future[list[httpx.Response]]) -> list[float]:
    seconds = []
    with httpx.Client(trust_env=False) as http:
        while not runs.done():
            seconds.append(http.get(f"{url}/health").elapsed.total_seconds())
            time.sleep(0.02)
    return seconds


def history(url: str, home: Path) -> None:
    from playwright.sync_api import sync_playwright

    runs = list(home.glob("runs/*"))
    for number in range(HISTORY - len(runs)):
        shutil.copytree(runs[0], home / "runs" / f"copy-{number}")
    seconds = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium(Settings())).new_page()
        for _ in range(10):
            page.goto(f"{url}/history", wait_until="commit")
            listed = "() => document.querySelector('.list li') && performance.now()"
            seconds.append(page.wait_for_function(listed).json_value())
    print(f"History of {HISTORY}: median {statistics.median(seconds):.0f} ms, most {max(seconds):.0f} ms")


def main(scratch: Path) -> None:
    model = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    (scratch / "bridge.txt").write_text(FACT)
    url, home = f"http://127.0.0.1:{(port := free_port())}", scratch / "home"
    variables = {"LLM_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1", "RESEARCH_HOME": str(home)}
    command = [sys.executable, "main.py", "serve", "--port", str(port), "--file", str(scratch / "bridge.txt")]
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr and server.stderr.readline()
            httpx.get(f"{url}/health", trust_env=False)
            asyncio.run(load(url, home))
            history(url, home)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import httpx
import hypothesis
import pytest
import uvicorn
from author import TOPIC, publish, reports
from samples import ANSWER, BRIDGE, QUESTION
from servers import ModelServer, Server, Web

from benchmarks.web import free_port
from research_engine.checking.checker import Checker
from research_engine.cli import main
from research_engine.core.settings import VARIABLES, Settings
from research_engine.inference.encoders import EntailmentModel
from research_engine.inference.store import ModelStore
from research_engine.web.app import create_app

ROOT = Path(__file__).parent.parent
MODELS = Settings.load().models_dir
RESEARCH = [sys.executable, str(ROOT / "main.py")]

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests of real models take turns, since they share one server and much memory."""
    if not os.environ.get("ALL_TESTS"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    for item in items:
        if "store" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("models"))


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@pytest.fixture(autouse=True)
def _own_world(tmp_path, monkeypatch):
    """Each test has its own folders, and every default address points at a closed port."""
    for name in list(os.environ):
        if name in VARIABLES or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "RESEARCH_HOME": tmp_path / "home",
        "RESEARCH_MODELS_DIR": tmp_path / "models",
        "RESEARCH_ENV_FILE": tmp_path / ".env",
        "RESEARCH_STATE_DIR": tmp_path / "state",
        "RESEARCH_RANKER": "none",
        "RESEARCH_CHECKER": "none",
        "RESEARCH_MULTILINGUAL": "none",
        "RESEARCH_MULTILINGUAL_CHECKER": "none",
        "RESEARCH_EMBEDDER": "none",
        "KEEP_MODEL_SECONDS": 0,
        "SEARCH_PAUSE": 0,
        "PORT": free_port(),
        "SEARXNG_URL": f"http://127.0.0.1:{free_port()}",
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
    }.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def serve():
    servers = []

    def start(respond):
        servers.append(respond if isinstance(respond, Server) else Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def model(serve, monkeypatch):
    server = serve(ModelServer())
    monkeypatch.setenv("LLM_BASE_URL", f"{server.url}/v1")
    return server


@pytest.fixture
def web(serve, monkeypatch):
    server = serve(Web())
    server.add("/bridge", "Velmora Bridge", BRIDGE)
    monkeypatch.setenv("SEARXNG_URL", server.url)
    monkeypatch.setenv("FETCH_ALLOW_HOSTS", server.host)
    return server


@pytest.fixture
def notes(tmp_path):
    (path := tmp_path / "bridge.txt").write_text(BRIDGE)
    return path


@pytest.fixture(scope="session")
def store():
    store = ModelStore(MODELS, print)
    need(
        all(store.path(name).exists() for name in ("tiny", "ranker", "checker", "embedder")),
        "scripts/setup.sh --dev",
    )
    return store


@pytest.fixture
def real_models(store, monkeypatch):
    monkeypatch.setenv("RESEARCH_MODELS_DIR", str(MODELS))
    monkeypatch.setenv("MODEL", "tiny")
    monkeypatch.setenv("LLAMA_SERVER", "none")  # whatever else this machine has
    monkeypatch.setenv("LLM_TEMPERATURE", "0")
    monkeypatch.delenv("RESEARCH_RANKER")
    monkeypatch.delenv("RESEARCH_CHECKER")
    monkeypatch.delenv("RESEARCH_EMBEDDER")


@pytest.fixture(scope="session")
def checker(store):
    return Checker(EntailmentModel(store.path("checker")))


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def result(self):
        """The printed result, after checking the promise that holds for every run."""
        result = json.loads(self.out)
        folder = Path(result["folder"])
        assert json.loads((folder / "result.json").read_bytes()) == result
        texts = {
            source["id"]: (folder / source["text_file"]).read_bytes().decode() for source in result["sources"]
        }
        for claim in result["claims"]:
            assert claim["citations"] or claim["verdict"] == "unsupported"
            for cited in claim["citations"]:
                assert texts[cited["source"]][cited["start"] : cited["end"]] == cited["quote"]
        return result

    @property
    def published(self):
        return [claim["text"] for claim in self.result["claims"] if claim["published"]]

    @property
    def error(self):
        assert "Traceback" not in self.err
        return self.err.splitlines()[-1]


@pytest.fixture
def research(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def ask(research):
    return lambda *flags, question=QUESTION: research("ask", "--depth", "quick", "--json", question, *flags)


def spawn(*arguments, command=RESEARCH, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*command, *map(str, arguments)], text=True, **pipes | options)


def finish(process, seconds=240):
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return Outcome(process.returncode, out, err)


@pytest.fixture
def author(model, web):
    """The model, set to write a report on a web of three pages."""
    publish(web)
    model.script = [reports]
    return model


@pytest.fixture
def report(research):
    return lambda *flags, question=TOPIC: research("ask", "--json", question, *flags)


def stored(result, name):
    return json.loads(Path(result["folder"], name).read_bytes())


class Site(httpx.Client):
    """A client of our server."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        super().__init__(base_url=self.url, timeout=60, trust_env=False)

    def begin(self, question=QUESTION, **fields):
        return self.post("/api/runs", json={"question": question, "depth": "quick"} | fields).json()["id"]

    def events(self, run_id, **headers):
        lines = self.get(f"/api/runs/{run_id}/events", headers=headers).text.splitlines()
        return [json.loads(line[5:]) for line in lines if line.startswith("data:")]

    def ended(self, run_id):
        self.events(run_id)
        return self.get(f"/api/runs/{run_id}").json()


@pytest.fixture
def start_site():
    """`research serve`, in a process of its own."""
    sites = []

    def start(*flags, port=None):
        sites.append(site := Site(port or free_port()))
        site.process = spawn("serve", "--port", site.port, *flags)
        assert "Serving at" in site.process.stderr.readline()
        return site

    yield start
    for site in sites:
        site.close()
        site.process.kill()
        assert "Traceback" not in finish(site.process).err


@pytest.fixture
def site(model, web, caplog):
    """The same server in a thread, which spares each test the seconds of its imports."""
    site = Site(free_port())
    config = uvicorn.Config(create_app(), port=site.port, log_config=None, timeout_graceful_shutdown=0.2)
    server = uvicorn.Server(config)
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    wait_until(lambda: server.started)

    def stop():
        server.should_exit = True
        thread.join()

    site.stop = stop
    yield site
    site.close()
    faults = [record.exc_info for record in caplog.get_records("call") if record.name == "uvicorn.error"]
    stop()
    assert [fault for fault in faults if fault and fault[0] is not asyncio.CancelledError] == []


@pytest.fixture
def stalled(model):
    """The model writes slowly until `release` is set. `closed` is set if its client hangs up."""
    release, writing, closed = (threading.Event() for _ in range(3))
    after = model.script

    def trickle(exchange):
        exchange.begin(kind="text/event-stream")
        try:
            while not release.wait(0.05):
                exchange.event({"choices": [{"delta": {"reasoning_content": "hm"}}]})
                writing.set()
        except ConnectionError:
            return closed.set()
        return exchange.event({"choices": [{"delta": {"content": ANSWER}, "finish_reason": "stop"}]})

    model.script = [trickle, *after]
    yield SimpleNamespace(release=release, writing=writing, closed=closed)
    release.set()

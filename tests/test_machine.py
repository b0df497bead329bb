"""Container limits, and the choice of the fastest server."""

import sys

import pytest

from research_engine.core.settings import Settings
from research_engine.inference import machine
from research_engine.inference.fastest import fastest_server


@pytest.mark.parametrize(
    ("files", "threads", "gigabytes"),
    [
        ({"a/b/cpu.max": "max 100000", "a/b/memory.max": "max"}, 8, 64),
        ({"a/b/cpu.max": "250000 100000", "a/b/memory.max": "4000000000"}, 2, 4),
        ({"a/b/cpu.max": "400000 100000", "a/cpu.max": "50000 100000", "memory.max": "2000000000"}, 1, 2),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3, 64),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8, 64),
        ({"memory/memory.limit_in_bytes": "3000000000"}, 8, 3),
    ],
)
def test_the_tightest_limit_of_any_control_group_counts(tmp_path, monkeypatch, files, threads, gigabytes):
    for name, text in (files | {"membership": "0::/a/b"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16))
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 8)
    memory = machine.psutil.virtual_memory()._replace(total=64e9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
    assert (machine.cpu_threads(), machine.memory_gigabytes()) == (threads, gigabytes)


PRETENDER = """#!{python}
import http.server, json, sys
if "--port" not in sys.argv or {milliseconds} is None:
    sys.exit(1)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(dict(timings=dict(prompt_ms={milliseconds}, predicted_ms=0))).encode())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Handler).serve_forever()
"""


@pytest.mark.real
@pytest.mark.parametrize(("milliseconds", "wins"), [(1, True), (10**7, False), (None, False)])
@pytest.mark.slow
def test_a_server_of_the_user_is_timed_once_and_used_only_if_it_is_faster(
    store, tmp_path, milliseconds, wins
):
    (binary := tmp_path / "llama-server").write_text(
        PRETENDER.format(python=sys.executable, milliseconds=milliseconds)
    )
    binary.chmod(0o755)
    settings, first, second = Settings.load(llama_server=str(binary)), [], []
    chosen = [fastest_server(settings, store.path("tiny"), said.append) for said in (first, second)]
    assert chosen == [str(binary) if wins else None] * 2
    assert first[1].startswith("The built-in server") and first[1].endswith(" s") and not second
    assert first[2].endswith("failed") == (milliseconds is None)


def test_building_without_a_compiler_names_the_cure(research, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    outcome = research("models", "build")
    assert (outcome.status, "apt install g++" in outcome.error) == (4, True)

import os
import shutil

import pytest

from research_engine.core.errors import ServiceError
from research_engine.inference import programs


def program(folder, name, output):
    (path := folder / name).write_text(f"#!/bin/sh\nprintf '{output}'\n")
    path.chmod(0o755)
    return str(path)


def test_each_fault_comes_with_its_cure_and_nothing_is_downloaded(research, tmp_path):
    outcome = research("doctor")
    assert outcome.status == 4
    assert "scripts/start-searxng.sh" in outcome.out and "research models pull default" in outcome.out
    assert not (tmp_path / "models").exists()


def test_the_model_that_is_here_is_tried_and_no_better_one_fetched(research, serve, tmp_path, monkeypatch):
    def lease(_folder, model, *_):
        raise ServiceError(f"asked to serve {model.name}")

    asked = []
    hub = serve(lambda exchange: (asked.append(exchange.route), exchange.reply(b"", 403)))
    monkeypatch.setattr("research_engine.inference.hub.hf_hub_url", lambda _, file: f"{hub.url}/{file}")
    monkeypatch.setattr("research_engine.inference.store.memory_gigabytes", lambda: 16)
    monkeypatch.setattr("research_engine.inference.endpoint.Lease", lease)
    (folder := tmp_path / "models/v1").mkdir(parents=True)
    (folder / "medium.gguf").write_bytes(b"GGUF")
    assert "asked to serve medium.gguf" in research("doctor").out
    assert not asked


def test_working_services_are_really_tried(research, model, web):
    assert research("doctor").status == 0
    assert model.calls and web.queries


def test_an_idle_gpu_is_named(research, tmp_path, monkeypatch):
    program(tmp_path, "nvidia-smi", "RTX 9000")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LLAMA_SERVER", program(tmp_path, "llama-server", "Available devices:\\n  (none)\\n"))
    monkeypatch.setattr(programs, "gpus_seen_by_embedded", list)
    assert "RTX 9000 is idle" in research("doctor").out
    program(tmp_path, "llama-server", "Available devices:\\n  CUDA0: RTX 9000 (8 MiB)\\n")
    assert "using CUDA0: RTX 9000" in research("doctor").out


@pytest.mark.parametrize(
    ("memory", "refused", "told"),
    [
        (16, [], ("`large` (9B)", "Over the 2B in use", "3.6 times as long", "MODEL=large", "5.7 GB")),
        (16, ["large"], ("`granite-8b` (8B)", "3.1 times as long")),
        (5, [], ("none: `medium`",)),
        (2, [], ("No model of the catalogue fits",)),
    ],
)
def test_the_largest_model_that_fits_is_named_with_its_gain(
    research, tmp_path, monkeypatch, memory, refused, told
):
    (folder := tmp_path / "models/v1").mkdir(parents=True)
    for name in refused:
        (folder / f"{name}.gguf.refused").touch()
    monkeypatch.setenv("MODEL", "medium")
    for module in ("inference.store", "cli.doctor"):
        monkeypatch.setattr(f"research_engine.{module}.memory_gigabytes", lambda: memory)
    disk = shutil.disk_usage(tmp_path)._replace(free=1e11)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    (line,) = (line for line in research("doctor").out.splitlines() if " upgrade " in line)
    assert all(part in line for part in told), line

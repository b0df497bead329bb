import os

from research_engine.inference import llama


def program(folder, name, output):
    (path := folder / name).write_text(f"#!/bin/sh\nprintf '{output}'\n")
    path.chmod(0o755)
    return str(path)


def test_each_fault_comes_with_its_cure_and_nothing_is_downloaded(research, tmp_path):
    outcome = research("doctor")
    assert outcome.status == 4
    assert "scripts/start-searxng.sh" in outcome.out and "research models pull default" in outcome.out
    assert not (tmp_path / "models").exists()


def test_working_services_are_really_tried(research, model, web):
    assert research("doctor").status == 0
    assert model.calls and web.queries


def test_an_idle_gpu_is_named(research, tmp_path, monkeypatch):
    program(tmp_path, "nvidia-smi", "RTX 9000")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LLAMA_SERVER", program(tmp_path, "llama-server", "Available devices:\\n  (none)\\n"))
    monkeypatch.setattr(llama, "gpus_seen_by_embedded", list)
    assert "RTX 9000 is idle" in research("doctor").out
    program(tmp_path, "llama-server", "Available devices:\\n  CUDA0: RTX 9000 (8 MiB)\\n")
    assert "using CUDA0: RTX 9000" in research("doctor").out

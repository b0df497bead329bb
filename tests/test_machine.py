"""Container limits, and building a server for this machine."""

import pytest

from research_engine.inference import machine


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


def test_building_without_a_compiler_names_the_cure(research, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    outcome = research("models", "build")
    assert (outcome.status, "apt install g++" in outcome.error) == (4, True)

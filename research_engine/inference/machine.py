"""How much of this machine we may use. In a container that is less than it seems to have."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def cpu_threads() -> int:
    """Physical cores that this process may use. More threads than that only spin."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("cpu.max"), *_limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")]
    granted = (max(1, quota // period) for quota, period in quotas)
    return min(allowed, psutil.cpu_count(logical=False) or allowed, *granted)


def thread_limit() -> int | None:
    """None where all cores are ours. llama.cpp's own choice skips efficiency cores, but sees no limit."""
    threads = cpu_threads()
    return threads if threads < (psutil.cpu_count(logical=False) or os.cpu_count() or 1) else None


def memory_gigabytes() -> float:
    limits = [*_limits("memory.max"), *_limits("memory/memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)]) / 1e9


def _limits(*files: str) -> Iterator[list[int]]:
    """The numbers in these files, for our control group and each above it that sets a limit."""
    lines = MEMBERSHIP.read_text(encoding="utf-8").splitlines() if MEMBERSHIP.exists() else []
    group = Path(next((line.removeprefix("0::/") for line in lines if line.startswith("0::/")), ""))
    for folder in (group, *group.parents):
        try:
            words = [word for file in files for word in (CGROUPS / folder / file).read_bytes().split()]
        except OSError:
            continue
        if words and all(word.isdigit() for word in words):  # no limit is `max`, or -1
            yield [int(word) for word in words]

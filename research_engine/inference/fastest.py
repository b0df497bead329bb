"""Choose between the embedded server and each `llama-server` at hand, by a trial that is remembered."""

import contextlib
import hashlib
import importlib.metadata
import json
import math
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock

from research_engine.core.connections import tls_context
from research_engine.core.errors import ServiceError, UsageError
from research_engine.core.settings import Settings
from research_engine.inference.llama import gpus_seen_by
from research_engine.inference.native_build import built_server
from research_engine.inference.shared_server import Lease
from research_engine.inference.store import storing
from research_engine.runs.files import write_json

# A run reads about ten tokens for each that it writes.
TRIAL = {"prompt": [*range(1000, 1080)], "n_predict": 8}
TRIAL_SECONDS = 120


def servers_at_hand(settings: Settings) -> list[str]:
    """The user's `llama-server`, and the one that `research models build` made."""
    if (settings.llama_server or "").lower() == "none":
        return []
    own = shutil.which(os.path.expanduser(settings.llama_server or "llama-server"))
    if settings.llama_server and not own:
        raise UsageError(
            f"LLAMA_SERVER={settings.llama_server} is not a program. Correct the path or unset it."
        )
    built = shutil.which(built_server(settings.models_dir))
    return [os.path.abspath(path) for path in dict.fromkeys((own, built)) if path]


def fastest_server(settings: Settings, model: Path, say: Callable[[str], None]) -> str | None:
    """The program to serve this model with, or None for the embedded server."""
    if not (binaries := servers_at_hand(settings)):
        return None
    if with_gpu := next(filter(gpus_seen_by, binaries), None):
        return with_gpu
    stamps = [(path, os.stat(path).st_mtime_ns) for path in (*binaries, str(model))]
    key = hashlib.sha256(f"{stamps}|{importlib.metadata.version('xllamacpp')}".encode()).hexdigest()[:12]
    record = settings.models_dir / "trials" / f"{key}.json"
    # Two trials at once would spoil both.
    with storing("a trial", settings.models_dir), FileLock(record.with_suffix(".lock")):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            if (remembered := json.loads(record.read_bytes())["fastest"]) in (None, *binaries):
                return remembered  # type: ignore[no-any-return]
        say("Timing each model server at hand, once")
        seconds = {binary: _trial(settings, model, binary) for binary in (None, *binaries)}
        for binary, took in seconds.items():
            say(f"{binary or 'The built-in server'}: " + (f"{took:.1f} s" if took < math.inf else "failed"))
        fastest = min(seconds, key=seconds.__getitem__)
        if seconds[fastest] < math.inf:
            write_json(record, {"format": 1, "fastest": fastest})
        return fastest


def _trial(settings: Settings, model: Path, binary: str | None) -> float:
    with contextlib.suppress(ServiceError), timed_completions(settings, model, binary) as complete:
        timings = complete(TRIAL)
        return (timings["prompt_ms"] + timings["predicted_ms"]) / 1000
    return math.inf


@contextlib.contextmanager
def timed_completions(
    settings: Settings, model: Path, binary: str | None
) -> Iterator[Callable[[dict[str, Any]], dict[str, float]]]:
    """Start that server, and yield a function from a raw request to the server's own timings."""
    lease = Lease(settings.models_dir, model, settings.llm_context, binary, keep_seconds=0)

    def complete(request: dict[str, Any]) -> dict[str, float]:
        deadline = time.monotonic() + TRIAL_SECONDS
        while lease.alive and time.monotonic() < deadline:
            with contextlib.suppress(httpx.HTTPError, ValueError, KeyError):  # it is still loading
                whole = request | {"ignore_eos": True, "cache_prompt": False}
                return dict(http.post("/completion", json=whole).json()["timings"])
            time.sleep(0.2)
        raise ServiceError(f"The model server did not answer; its log is {lease.log}.")

    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{lease.address.port}",
            headers={"Authorization": f"Bearer {lease.address.key}"},
            trust_env=False,
            timeout=TRIAL_SECONDS,
            verify=tls_context(),
        ) as http:
            yield complete
    finally:
        lease.release()

"""Raw completions with the server's own timings, for `benchmarks.speed`."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

from research_engine.core.connections import tls_context
from research_engine.core.errors import ServiceError
from research_engine.core.settings import Settings
from research_engine.inference.programs import server_program
from research_engine.inference.shared_server import Lease

TRIAL_SECONDS = 120


def servers_at_hand(settings: Settings) -> list[str]:
    return [program] if (program := server_program(settings)) else []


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

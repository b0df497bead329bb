"""The context of a server that tells it only by a route of its own: Ollama, or LM Studio."""

import contextlib
from collections.abc import Callable
from typing import Any

import httpx

LOAD_SECONDS = 600


async def context_of(
    http: httpx.AsyncClient, root: str, model: str, say: Callable[[str], None], *, load: bool
) -> int | None:
    """That with which the model is loaded. The most that it was trained for would overflow the server."""
    with contextlib.suppress(httpx.HTTPError):
        if (running := await _listed(http, f"{root}/api/ps", "models")) is None:
            known = await _listed(http, f"{root}/api/v0/models", "data") or []
            return _size(known, "id", model, "loaded_context_length")
        if (size := _size(running, "name", model, "context_length")) or not load:
            return size
        say("Waiting for the model to load")
        await http.post(f"{root}/api/generate", json={"model": model}, timeout=LOAD_SECONDS)  # only loads it
        return _size(await _listed(http, f"{root}/api/ps", "models") or [], "name", model, "context_length")
    return None


async def _listed(http: httpx.AsyncClient, url: str, field: str) -> list[Any] | None:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return entries if isinstance(entries := (await http.get(url)).json()[field], list) else None
    return None


def _size(entries: list[Any], key: str, model: str, field: str) -> int | None:
    own = (e for e in entries if isinstance(e, dict) and e.get(key) in (model, f"{model}:latest"))
    return next((entry[field] for entry in own if isinstance(entry.get(field), int)), None)

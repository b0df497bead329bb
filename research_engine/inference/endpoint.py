"""Find or start a model server, wait until it is ready, and learn what it can do."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from research_engine.core.connections import split_credentials, tls_context
from research_engine.core.errors import OutageError, ServiceError
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.inference.context import LOAD_SECONDS, context_of
from research_engine.inference.neighbours import stranger_advice
from research_engine.inference.programs import server_program
from research_engine.inference.shared_server import Lease, served_on
from research_engine.inference.store import ModelStore

ASSUMED_CONTEXT = 4096  # of a server that does not say
KEY_CURE = "Set LLM_API_KEY to its key, or put user:password@ in LLM_BASE_URL."
START_CURE = "Start it, or unset LLM_BASE_URL to use the built-in server."


@dataclass(frozen=True)
class Endpoint:
    url: str  # without credentials
    headers: dict[str, str] = field(repr=False)
    model: str
    offered: tuple[str, ...]
    context: int
    slots: int
    llama_cpp: bool
    native_tools: bool
    ours: bool = False
    prompt_cache: Path | None = None  # where it keeps what it has read of our fixed prompts


@contextlib.asynccontextmanager
async def open_endpoint(settings: Settings, say: Callable[[str], None]) -> AsyncIterator[Endpoint]:
    """`LLM_BASE_URL`; else that of `research models serve`; else the shared one that we start."""
    if url := running_server(settings):
        endpoint = await describe(url, settings.llm_api_key, settings, say)
        say(f"Using {endpoint.model} at {endpoint.url}")
        yield endpoint
        return
    if advice := stranger_advice(settings):
        say(advice)
    model = await in_thread(ModelStore(settings.models_dir, say).chat_model, settings.model)
    binary = await in_thread(server_program, settings)
    lease = await in_thread(
        Lease, settings.models_dir, model, settings.llm_context, binary, settings.keep_model_seconds
    )
    try:
        url = f"http://127.0.0.1:{lease.address.port}/v1"
        endpoint = await describe(url, lease.address.key, settings, say, lease)
        say(lease.note or f"Using {model.stem} on {binary or 'the built-in server'}")
        yield endpoint
    finally:
        lease.release()


def running_server(settings: Settings) -> str | None:
    """The URL of a server that the user named, or of ours on `PORT` unless `MODEL` asks for another model."""
    if settings.llm_base_url:
        return settings.llm_base_url
    if not (served := served_on(settings.models_dir, settings.port)):
        return None
    if settings.model.lower() != "default":
        try:
            if ModelStore.on_disk(settings.models_dir).chat_model(settings.model).absolute() != served:
                return None
        except ServiceError:  # it is not on disk
            return None
    return f"http://127.0.0.1:{settings.port}/v1"


async def describe(
    url: str,
    key: str | None,
    settings: Settings,
    say: Callable[[str], None],
    lease: Lease | None = None,
    *,
    load: bool = True,
) -> Endpoint:
    """Without `load`, a server is not made to load its model, and its context may then stay unknown."""
    url, headers = split_credentials(url)
    if key and not headers:
        headers = {"Authorization": f"Bearer {key}"}
    async with httpx.AsyncClient(
        trust_env=False, timeout=settings.http_timeout, headers=headers, verify=tls_context()
    ) as http:
        listing = await _when_ready(http, url, say, lease)
        if "data" not in _json(listing) and not url.endswith("/v1"):
            url += "/v1"
            listing = await _when_ready(http, url, say, lease)
        try:
            props = _json(await http.get(url.removesuffix("/v1") + "/props"))
        except httpx.HTTPError:
            props = {}
        listed = _json(listing).get("data")
        cards = {str(c["id"]): c for c in listed or [] if isinstance(c, dict) and "id" in c}
        chat_models = [name for name in cards if not re.search("embed|rerank", name, re.I)]
        model = settings.llm_model or (chat_models[0] if len(chat_models) == 1 else "local")
        served = (
            props.get("default_generation_settings", {}).get("n_ctx")
            or cards.get(model, {}).get("max_model_len")
            or await context_of(http, url.removesuffix("/v1"), model, say, load=load)
        )
    return Endpoint(
        url=url,
        headers=headers,
        model=model,
        offered=tuple(cards),
        context=min(filter(None, (served, settings.llm_context)), default=ASSUMED_CONTEXT),
        slots=props.get("total_slots") or (4 if "max_model_len" in cards.get(model, {}) else 1),
        llama_cpp="default_generation_settings" in props,
        native_tools=all(
            props.get("chat_template_caps", {}).get(able, True)
            for able in ("supports_tools", "supports_tool_calls")
        ),
        ours=lease is not None,
        prompt_cache=lease.prompt_cache if lease and props.get("total_slots") == 1 else None,
    )


async def _when_ready(
    http: httpx.AsyncClient, url: str, say: Callable[[str], None], lease: Lease | None
) -> httpx.Response:
    started, next_word = time.monotonic(), 0.0
    while (waited := time.monotonic() - started) < LOAD_SECONDS:
        try:
            response = await http.get(f"{url}/models")
        except httpx.HTTPError as error:
            if lease is None:
                why = str(error) or type(error).__name__
                raise OutageError(f"No model server answers at {url} ({why}). {START_CURE}") from None
            if not lease.alive:
                raise ServiceError(
                    f"The model server stopped while loading ({_last_line(lease.log)}); "
                    f"its log is {lease.log}. "
                    "The model file may be damaged, or too large for this machine: try MODEL=small."
                ) from None
        else:
            if response.status_code in (401, 403):
                raise ServiceError(
                    f"The model server at {url} refused us ({response.status_code}). {KEY_CURE}"
                )
            if response.status_code != 503:
                return response
        if waited >= next_word:
            say("Waiting for the model to load" + (f" ({waited:.0f} s)" if next_word else ""))
            next_word += 10
        await asyncio.sleep(0.2)
    raise ServiceError(f"The model server at {url} is still loading after {LOAD_SECONDS} s. Read its log.")


def _last_line(log: Path) -> str:
    with contextlib.suppress(OSError):
        return (
            log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2][:200] or "silently"
        )
    return "silently"


def _json(response: httpx.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}

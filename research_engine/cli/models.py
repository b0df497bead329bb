"""`research models`."""

import argparse
import contextlib
import os
import signal
import socket
import time
from pathlib import Path

from research_engine.cli import say
from research_engine.core.errors import ModelRefusedError, ServiceError, UsageError
from research_engine.core.settings import Settings
from research_engine.inference.catalogue import CHAT_MODELS, ENCODER_GIGABYTES, ENCODERS
from research_engine.inference.embedders import SERVER_TOKENS
from research_engine.inference.llama import Llama
from research_engine.inference.native_build import build
from research_engine.inference.neighbours import neighbour_advice, stranger_advice
from research_engine.inference.programs import server_program
from research_engine.inference.shared_server import announced, stop_idle
from research_engine.inference.store import ModelStore


def run(args: argparse.Namespace) -> int:
    settings = Settings.load(port=args.port)
    store = ModelStore(settings.models_dir, say)
    if args.action == "list":
        _list(store, settings)
    elif args.action == "serve":
        _serve(store.chat_model(args.names[0] if args.names else settings.model), settings, args.embeddings)
    elif args.action == "build":
        print(build(settings.models_dir, say))
        say("It serves the model from now on, unless LLAMA_SERVER is set or a llama-server sees a GPU.")
    elif args.action == "stop":
        say("Unloaded the model." if stop_idle(settings.models_dir) else "No idle model is loaded.")
    elif args.action == "convert":
        if not args.names:
            raise UsageError("Name the model to convert. `research models list` has the names.")
        for name in args.names:
            print(store.convert(name))
    elif args.names:
        for name in args.names:
            is_chat = name.lower() in CHAT_MODELS or name.lower().endswith(".gguf")
            print((store.chat_model if is_chat else store.encoder)(name, retry=True))
    else:
        _pull_configured(store, settings)
    return 0


def _encoders(settings: Settings) -> list[str]:
    names = (settings.ranker, settings.checker, settings.embedder)
    return [name for name in names if name.lower() != "none"]


def _pull_configured(store: ModelStore, settings: Settings) -> None:
    from research_engine.inference.endpoint import running_server

    chat = [] if running_server(settings) else [store.fitting(settings.model)]
    sizes = {name: spec.gigabytes for name, spec in CHAT_MODELS.items()} | ENCODER_GIGABYTES
    missing = [
        name
        for name in (*chat, *_encoders(settings))
        if name in sizes and not (store.path(name).exists() or store.was_refused(name))
    ]
    if missing:
        listed = ", ".join(f"{name} {sizes[name]:g}" for name in missing)
        total = sum(sizes[name] for name in missing)
        say(f"To download into {settings.models_dir}: {total:.1f} GB ({listed})")
    if set(chat) & set(missing) and (advice := neighbour_advice() or stranger_advice(settings)):
        say(advice)
    if chat:
        print(store.chat_model(settings.model))
    for name in _encoders(settings):
        try:
            print(store.encoder(name))
        except ModelRefusedError as refusal:  # a run works without it
            say(str(refusal))


def _list(store: ModelStore, settings: Settings) -> None:
    repositories = {name: spec.repo or spec.weights for name, spec in CHAT_MODELS.items()} | ENCODERS
    for name, repo in repositories.items():
        path = store.path(name)
        size = sum(file.stat().st_size for file in (path, *path.glob("*")) if file.is_file())
        state = f"{size / 1e6:,.0f} MB" if size else "refused" if store.was_refused(name) else "not pulled"
        print(f"{name:<22}{state:<12}{repo}")
    print(f"\nKept in {settings.models_dir}")


def _serve(model: Path, settings: Settings, embeddings: bool) -> None:
    try:
        socket.create_server(("127.0.0.1", settings.port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"Cannot serve on port {settings.port} ({error}). Choose another with --port."
        ) from None
    stop_idle(settings.models_dir)
    binary, key = server_program(settings), None if embeddings else settings.llm_api_key
    # With room for a chunk whose tokens were underestimated.
    embeds = max(min(settings.max_chunk_tokens * 3 // 2, SERVER_TOKENS), 512) if embeddings else 0
    llama = Llama(model, settings.port, settings.llm_context, binary, key, embeds)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        stack.callback(llama.stop)
        if not embeddings:  # now, so that a command waits for it and loads no second copy
            stack.enter_context(announced(settings.models_dir, settings.port, model.absolute()))
        try:
            llama.start(say)
        except RuntimeError as error:
            raise ServiceError(f"llama.cpp could not load {model} ({error}). Pull the model again.") from None
        signal.signal(signal.SIGINT, signal.default_int_handler)  # llama.cpp installs handlers of its own
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Serving {model.stem} at http://127.0.0.1:{settings.port}/v1 (process {os.getpid()})")
        while not llama.crashed:
            time.sleep(0.2)
    raise ServiceError("llama-server stopped. Its output above says why.")

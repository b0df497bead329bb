"""Notice a model server that is not ours, without connecting to anything that was not configured."""

import errno
import socket

import psutil

from research_engine.core.settings import Settings

SERVERS = {  # by the name of the process
    "ollama": ("Ollama", "http://127.0.0.1:11434/v1"),
    "lm studio": ("LM Studio", "http://127.0.0.1:1234/v1"),
    "lm-studio": ("LM Studio", "http://127.0.0.1:1234/v1"),
}


def neighbour_advice() -> str:
    """How to use the one that runs, or nothing."""
    for process in psutil.process_iter(["name"]):
        if known := SERVERS.get((process.info["name"] or "").lower().removesuffix(".exe")):
            name, url = known
            return f"{name} is running. To use it, set LLM_BASE_URL={url} and LLM_MODEL to one of its models."
    return ""


def stranger_advice(settings: Settings) -> str:
    """For a user who has chosen no model, and may count on a server of their own on `PORT`."""
    if settings.model.lower() != "default" or not _is_taken(settings.port):
        return ""
    return (
        f"Port {settings.port} is held by a program that we did not start, so it is sent nothing. "
        f"If it is your model server, set LLM_BASE_URL=http://127.0.0.1:{settings.port}/v1."
    )


def _is_taken(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False

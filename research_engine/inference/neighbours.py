"""Notice a model server of another make, by its process: nothing that was not configured is connected to."""

import psutil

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

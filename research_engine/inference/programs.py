"""Which `llama-server` program serves a model, and what a program says of itself."""

import math
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

from research_engine.core.errors import UsageError
from research_engine.core.settings import Settings
from research_engine.inference.native_build import built_server


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: float  # infinite if the program does not say


def server_program(settings: Settings) -> str | None:
    """The one that is named; else one on `PATH` that sees a GPU; else our build. None is the embedded server.

    One on `PATH` is not trusted with a CPU: a packaged build may be an eighth as fast as the embedded one.
    """
    if (named := settings.llama_server) and named.lower() == "none":
        return None
    found = shutil.which(os.path.expanduser(named or "llama-server"))
    if named and not found:
        raise UsageError(f"LLAMA_SERVER={named} is not a program. Correct the path or unset it.")
    chosen = (
        found if found and (named or gpus_seen_by(found)) else shutil.which(built_server(settings.models_dir))
    )
    return chosen and os.path.abspath(chosen)


def gpus_seen_by(program: str) -> list[Gpu]:
    listing = _printed(program, "--list-devices").partition("Available devices:")[2]
    gpus = []
    for device in map(str.strip, listing.splitlines()):
        if ":" in device and not device.startswith(("BLAS", "CPU")):
            free = re.search(r"\b(\d{1,9}) MiB free", device)
            gpus.append(Gpu(device, int(free[1]) * 2**20 if free else math.inf))
    return gpus


def gpus_seen_by_embedded() -> list[Gpu]:
    import xllamacpp

    devices = xllamacpp.get_device_info()
    return [Gpu(d["description"], d["memory_free"]) for d in devices if d["type"].name.endswith("GPU")]


def fits_layers_itself(program: str) -> bool:
    return "--fit" in _printed(program, "--help")


def _printed(program: str, option: str) -> str:
    try:
        return subprocess.run(
            [program, option], capture_output=True, text=True, errors="replace", timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""

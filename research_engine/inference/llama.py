"""Run llama.cpp's server on loopback: a `llama-server` program, or the embedded one."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from research_engine.inference.machine import cpu_threads

DEFAULT_CONTEXT = 4096
GPU_CONTEXT = 16384
GPU_SLOTS = 4
CPU_BATCH = 64  # a closed stream is seen between batches
SPINS = 1000  # before a waiting thread sleeps. At OpenMP's 300,000 it starves the one that it waits for
PROMPT_CACHE_MIB = 512  # llama.cpp's default is 8 GiB


def gpus_seen_by(binary: str) -> list[str]:
    try:
        listing = subprocess.run(
            [binary, "--list-devices"], capture_output=True, text=True, errors="replace", timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    devices = [line.strip() for line in listing.partition("Available devices:")[2].splitlines()]
    return [device for device in devices if ":" in device and not device.startswith(("BLAS", "CPU"))]


def gpus_seen_by_embedded() -> list[str]:
    import xllamacpp

    return [d["description"] for d in xllamacpp.get_device_info() if d["type"].name.endswith("GPU")]


class Llama:
    """A server that runs until `stop`, or until this process ends."""

    def __init__(
        self,
        model: Path,
        port: int,
        context: int | None,
        binary: str | None,
        key: str | None = None,
        *,
        embeddings: bool = False,
    ) -> None:
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPINS))  # read when either server's OpenMP loads
        self._embeddings = embeddings
        self._child: subprocess.Popen[bytes] | None = None
        self._embedded: object = None
        self._start: Callable[[], None]
        if binary:
            self._start = lambda: self._spawn(binary, model, port, context, key)
        else:
            self._start = lambda: self._embed(model, port, context, key)

    def start(self) -> None:
        """Blocks while the embedded server loads its model."""
        self._start()

    @property
    def crashed(self) -> bool:
        return self._child is not None and self._child.poll() is not None

    def stop(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    def _spawn(self, binary: str, model: Path, port: int, context: int | None, key: str | None) -> None:
        command = [binary, "-m", str(model), "--host", "127.0.0.1", "--port", str(port), "--jinja"]
        if gpus_seen_by(binary):  # with -np the context is divided, so that no request can starve another
            command += ["-c", str((context or GPU_CONTEXT) * GPU_SLOTS), "-np", str(GPU_SLOTS), "-ngl", "999"]
        else:
            command += ["-c", str(context or DEFAULT_CONTEXT), "-np", "1", "-t", str(cpu_threads())]
            command += ["-b", str(CPU_BATCH)] * (not self._embeddings)
        command += ["--alias", model.stem, *["--embeddings", "--pooling", "mean"] * self._embeddings]
        # As variables, so that a build which lacks an option ignores it.
        options = {
            "LLAMA_ARG_CORS_ORIGINS": f"http://127.0.0.1:{port}",
            "LLAMA_ARG_CACHE_RAM": str(PROMPT_CACHE_MIB),
        }
        self._child = subprocess.Popen(
            command, env=os.environ | options | ({"LLAMA_API_KEY": key} if key else {})
        )

    def _embed(self, model: Path, port: int, context: int | None, key: str | None) -> None:
        import xllamacpp

        params = xllamacpp.CommonParams()
        params.model.path = str(model)
        params.model_alias = {model.stem}
        params.hostnames, params.port = ["127.0.0.1"], port
        params.n_ctx = context or (GPU_CONTEXT if gpus_seen_by_embedded() else DEFAULT_CONTEXT)
        params.n_parallel = 1
        params.n_batch = 2048 if gpus_seen_by_embedded() else CPU_BATCH
        if self._embeddings:
            params.embedding, params.n_batch = True, params.n_ubatch  # a text must fit one batch
            params.pooling_type = xllamacpp.llama_pooling_type.LLAMA_POOLING_TYPE_MEAN
        params.use_jinja = True
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cpu_threads()
        params.cache_ram_mib = PROMPT_CACHE_MIB
        params.api_keys = [key] if key else []
        params.cors_origins, params.cors_origins_explicit = f"http://127.0.0.1:{port}", True
        params.cors_credentials = params.ui = False
        self._embedded = xllamacpp.Server(params)

"""Run llama.cpp's server on loopback: a `llama-server` program, or the embedded one."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from research_engine.inference.machine import cpu_threads

DEFAULT_CONTEXT = 8192
GPU_CONTEXT = 16384
GPU_SLOTS = 4
CPU_BATCH = 256  # a closed stream is seen between batches; at 64 it reads a twentieth slower or more
SPINS = 1000  # before a waiting thread sleeps. At OpenMP's 300,000 it starves the one that it waits for
PROMPT_CACHE_MIB = 1536  # holds an 8B model's conversation during a side question. The default is 8 GiB


def _printed(binary: str, option: str) -> str:
    try:
        return subprocess.run(
            [binary, option], capture_output=True, text=True, errors="replace", timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def gpus_seen_by(binary: str) -> list[str]:
    listing = _printed(binary, "--list-devices")
    devices = [line.strip() for line in listing.partition("Available devices:")[2].splitlines()]
    return [device for device in devices if ":" in device and not device.startswith(("BLAS", "CPU"))]


def gpus_seen_by_embedded() -> list[str]:
    import xllamacpp

    return [d["description"] for d in xllamacpp.get_device_info() if d["type"].name.endswith("GPU")]


@dataclass
class Llama:
    """A server that runs until `stop`, or until this process ends."""

    model: Path
    port: int
    context: int | None
    binary: str | None  # None for the embedded one
    key: str | None = field(default=None, repr=False)
    embeds: int = 0  # for an embedding server: the tokens of its longest text, which must fit one batch
    openings: Path | None = None
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _embedded: object = field(default=None, init=False)

    def start(self) -> None:
        """Blocks while the embedded server loads its model."""
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPINS))  # read when either server's OpenMP loads
        if self.binary:
            self._spawn(self.binary)
        else:
            self._embed()

    @property
    def crashed(self) -> bool:
        return self._child is not None and self._child.poll() is not None

    def stop(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.wait()

    @property
    def _origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def _context(self, *, gpu: bool) -> int:
        return self.context or max(GPU_CONTEXT if gpu else DEFAULT_CONTEXT, self.embeds)

    def _spawn(self, binary: str) -> None:
        command = [binary, "-m", str(self.model), "--host", "127.0.0.1", "--port", str(self.port), "--jinja"]
        options = {"LLAMA_ARG_CORS_ORIGINS": self._origin, "LLAMA_ARG_CACHE_RAM": str(PROMPT_CACHE_MIB)}
        if gpus_seen_by(binary):  # with -np the context is divided, so that no request can starve another
            command += ["-c", str(self._context(gpu=True) * GPU_SLOTS), "-np", str(GPU_SLOTS), "-ngl", "999"]
        else:
            command += ["-c", str(self._context(gpu=False)), "-np", "1", "-t", str(cpu_threads())]
            command += ["-b", str(CPU_BATCH)] * (not self.embeds)
            options["LLAMA_ARG_FLASH_ATTN"] = "off"  # on a CPU it slows writing more than it speeds reading
        command += ["--alias", self.model.stem]
        if self.embeds:
            command += ["--embeddings", "--pooling", "mean", "-b", str(self.embeds), "-ub", str(self.embeds)]
        command += ["--slot-save-path", str(self.openings)] if self.openings else []
        # `options` are variables, so that a build which lacks one ignores it.
        self._child = subprocess.Popen(
            command, env=os.environ | options | ({"LLAMA_API_KEY": self.key} if self.key else {})
        )

    def _embed(self) -> None:
        import xllamacpp

        params, gpu = xllamacpp.CommonParams(), bool(gpus_seen_by_embedded())
        params.model.path = str(self.model)
        params.model_alias = {self.model.stem}
        params.hostnames, params.port = ["127.0.0.1"], self.port
        params.n_ctx = self._context(gpu=gpu)
        params.n_parallel = 1
        params.n_batch = 2048 if gpu else CPU_BATCH
        if self.embeds:
            params.embedding, params.n_batch, params.n_ubatch = True, self.embeds, self.embeds
            params.pooling_type = xllamacpp.llama_pooling_type.LLAMA_POOLING_TYPE_MEAN
        if not gpu:
            params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.use_jinja = True
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cpu_threads()
        params.cache_ram_mib = PROMPT_CACHE_MIB
        params.slot_save_path = f"{self.openings}{os.sep}" if self.openings else ""
        params.api_keys = [self.key] if self.key else []
        params.cors_origins, params.cors_origins_explicit = self._origin, True
        params.cors_credentials = params.ui = False
        self._embedded = xllamacpp.Server(params)

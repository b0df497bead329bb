"""Run llama.cpp's server on loopback: a `llama-server` program, or the embedded one."""

import collections
import contextlib
import http.client
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from research_engine.inference.machine import memory_gigabytes, thread_limit
from research_engine.inference.programs import Gpu, fits_layers_itself, gpus_seen_by, gpus_seen_by_embedded

DEFAULT_CONTEXT = 8192
GPU_CONTEXT = 16384
GPU_SLOTS = 4
CPU_BATCH = 256  # a closed stream is seen between batches; at 64 it reads a twentieth slower or more
SPINS = 1000  # before a waiting thread sleeps. At OpenMP's 300,000 it starves the one that it waits for
# The server's own cache holds a conversation during a side question. The most is an 8B model's longest.
MOST_CACHE_MIB, LEAST_CACHE_MIB = 1536, 256
CHECKPOINTS = 4  # states that a recurrent model can step back to. Each takes 50 MiB, and the default is 32
TOKEN_BYTES = 160 * 1024  # of an 8B model's context
SPARE_GPU_BYTES = 2**30  # what llama.cpp leaves free


def cache_mib(model_bytes: int) -> int:
    """What the memory has left beside the model, its context, the encoders and the system."""
    left = memory_gigabytes() * 1e9 - model_bytes * 1.3 - 1.5e9
    return min(max(int(left / 2**20), LEAST_CACHE_MIB), MOST_CACHE_MIB)


def context_and_slots(model_bytes: int, gpus: Sequence[Gpu], configured: int | None) -> tuple[int, int]:
    """On a GPU, no more than fits beside the model: the context would push its layers out to the CPU."""
    if not gpus:
        return configured or DEFAULT_CONTEXT, 1
    tokens = (sum(gpu.free_bytes for gpu in gpus) - model_bytes - SPARE_GPU_BYTES) / TOKEN_BYTES
    context = configured or (GPU_CONTEXT if tokens >= GPU_CONTEXT else DEFAULT_CONTEXT)
    return context, int(min(max(tokens / context, 1), GPU_SLOTS))


@dataclass
class Llama:
    """A server that runs until `stop`, or until this process ends."""

    model: Path
    port: int
    context: int | None
    binary: str | None  # None for the embedded one
    key: str | None = field(default=None, repr=False)
    embeds: int = 0  # for an embedding server: the tokens of its longest text, which must fit one batch
    prompt_cache: Path | None = None
    _child: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _embedded: object = field(default=None, init=False)
    _loaded: bool = field(default=False, init=False)

    def start(self, say: Callable[[str], None]) -> None:
        """Blocks until the model is loaded. The embedded server stands in for a program that fails."""
        os.environ.setdefault("GOMP_SPINCOUNT", str(SPINS))  # read when either server's OpenMP loads
        if not self.binary:
            self._start_embedded()
        elif why := self._spawn(self.binary):
            self._child = None
            say(
                f"{self.binary} could not load the model ({why}), so the built-in server is used. "
                "Free the GPU's memory, choose a smaller MODEL, or update llama.cpp."
            )
            self._start_embedded()
        self._loaded = True

    @property
    def crashed(self) -> bool:
        return self._loaded and self._child is not None and self._child.poll() is not None

    def stop(self) -> None:
        if child := self._child:
            child.kill()
            child.wait()

    @property
    def _origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def _sized(self, gpus: Sequence[Gpu]) -> tuple[int, int]:
        context, slots = context_and_slots(self.model.stat().st_size, gpus, self.context)
        return self.context or max(context, self.embeds), slots

    def _spawn(self, binary: str) -> str:
        """Returns why it failed, or nothing."""
        command = [binary, "-m", str(self.model), "--host", "127.0.0.1", "--port", str(self.port), "--jinja"]
        options = {  # as variables, so that a build which lacks one ignores it
            "LLAMA_ARG_CORS_ORIGINS": self._origin,
            "LLAMA_ARG_CACHE_RAM": str(cache_mib(self.model.stat().st_size)),
            "LLAMA_ARG_CTX_CHECKPOINTS": str(CHECKPOINTS),
        } | ({"LLAMA_API_KEY": self.key} if self.key else {})
        context, slots = self._sized(gpus := gpus_seen_by(binary))
        command += ["-c", str(context * slots), "-np", str(slots)]  # divided, so no request starves another
        if not gpus:
            command += ["-b", str(CPU_BATCH)] * (not self.embeds)
            options["LLAMA_ARG_FLASH_ATTN"] = "off"  # on a CPU it slows writing more than it speeds reading
        elif not fits_layers_itself(binary):  # an old build, which would leave the GPU idle
            command += ["-ngl", "999"]
        command += ["-t", str(threads)] if (threads := thread_limit()) else []
        command += ["--alias", self.model.stem]
        if self.embeds:
            command += ["--embeddings", "--pooling", "mean", "-b", str(self.embeds), "-ub", str(self.embeds)]
        command += ["--slot-save-path", str(self.prompt_cache)] if self.prompt_cache else []
        try:
            self._child = child = subprocess.Popen(command, env=os.environ | options, stderr=subprocess.PIPE)
        except OSError as error:
            return str(error.strerror)
        last: collections.deque[str] = collections.deque(maxlen=30)
        (relay := threading.Thread(target=_relay, args=(child.stderr, last.append), daemon=True)).start()
        while child.poll() is None:
            if self._is_ready():
                return ""
            time.sleep(0.2)
        relay.join(5)
        lines = [*last] or [f"exit status {child.returncode}"]
        return next((line for line in lines if re.search("error|failed", line, re.I)), lines[-1])[:200]

    def _is_ready(self) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status != 503
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()

    def _start_embedded(self) -> None:
        import xllamacpp

        params, gpu = xllamacpp.CommonParams(), gpus_seen_by_embedded()
        params.model.path = str(self.model)
        params.model_alias = {self.model.stem}
        params.hostnames, params.port = ["127.0.0.1"], self.port
        params.n_ctx = self._sized(gpu)[0]
        params.n_parallel = 1
        params.n_batch = 2048 if gpu else CPU_BATCH
        if self.embeds:
            params.embedding, params.n_batch, params.n_ubatch = True, self.embeds, self.embeds
            params.pooling_type = xllamacpp.llama_pooling_type.LLAMA_POOLING_TYPE_MEAN
        if not gpu:
            params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        params.use_jinja = True
        if threads := thread_limit():
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
        params.cache_ram_mib, params.n_ctx_checkpoints = cache_mib(self.model.stat().st_size), CHECKPOINTS
        params.slot_save_path = f"{self.prompt_cache}{os.sep}" if self.prompt_cache else ""
        params.api_keys = [self.key] if self.key else []
        params.cors_origins, params.cors_origins_explicit = self._origin, True
        params.cors_credentials = params.ui = False
        self._embedded = xllamacpp.Server(params)


def _relay(log: Iterable[bytes], keep: Callable[[str], None]) -> None:
    for raw in log:
        if line := raw.decode(errors="replace").strip():
            keep(line)
            with contextlib.suppress(OSError, ValueError):  # an unread pipe would stall the server
                print(line, file=sys.stderr, flush=True)

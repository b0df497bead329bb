"""Flash attention and drafting, on and off: `python -m benchmarks.options LLAMA_SERVER MODEL TEXT`.

The model reads 1,100 words of the text, and writes 120 tokens from them. Run nothing beside it.
"""

import contextlib
import itertools
import subprocess
import sys
import time
from pathlib import Path

import httpx

from benchmarks.web import free_port
from research_engine.inference.machine import cpu_threads

DRAFTING = "--spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 3".split()


def measure(binary: str, model: str, text: str, options: list[str]) -> dict[str, float]:
    port = free_port()
    command = [binary, "-m", model, *f"--port {port} -c 8192 -np 1 -b 256 -t {cpu_threads()}".split()]
    asked = f"{text}\n\nTell a colleague what matters in this text. Say only what it says."
    request = {"messages": [{"role": "user", "content": asked}], "max_tokens": 120, "temperature": 0}
    with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(httpx.ConnectError, KeyError):  # it is still loading
                    url = f"http://127.0.0.1:{port}/v1/chat/completions"
                    return dict(httpx.post(url, json=request, timeout=900, trust_env=False).json()["timings"])
                time.sleep(0.5)
        finally:
            server.kill()
    raise SystemExit(f"{binary} stopped.")


if __name__ == "__main__":
    words = " ".join(Path(sys.argv[3]).read_text(encoding="utf-8").split()[:1100])
    for flash, drafts in itertools.product(("on", "off"), (True, False)):
        took = measure(sys.argv[1], sys.argv[2], words, ["-fa", flash, *DRAFTING * drafts])
        print(
            f"flash attention {flash}, drafting {'on' if drafts else 'off'}: reads {took['prompt_n']} tokens "
            f"at {took['prompt_per_second']:.1f} a second, and writes {took['predicted_per_second']:.1f}",
            flush=True,
        )

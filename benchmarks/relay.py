"""A model server that is played by hand, or by a model that no server here can run.

    python -m benchmarks.relay FOLDER PORT [SPEED]

Each call is written to FOLDER/N.prompt, and answered with FOLDER/N.reply once that exists. A turn that
continues the call before it is written alone. Set LLM_BASE_URL to it, and LLM_IDLE_TIMEOUT high.
SPEED is the prompt tokens a second that it reports, which set the budget. The default gives the smallest.
It streams if it is asked to. The tokens that it reports are estimates, of the whole prompt and the reply.
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, ClassVar

from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.llama import GPU_CONTEXT


class Relay(BaseHTTPRequestHandler):
    folder: ClassVar[Path]
    speed: ClassVar[float]
    said: ClassVar[list[dict[str, str]]] = []

    def do_GET(self) -> None:
        context = {"default_generation_settings": {"n_ctx": GPU_CONTEXT}, "total_slots": 1}
        context["chat_template_caps"] = {"supports_tools": False}  # so the agent is told of them in words
        self._send("application/json", json.dumps({"data": [{"id": "relay"}], **context}))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = request["messages"]
        new = messages[len(self.said) :] if messages[: len(self.said)] == self.said else messages
        prompt = self.folder / f"{len(list(self.folder.glob('*.prompt'))) + 1}.prompt"
        prompt.write_text("\n\n".join(f"<{m['role']}>\n{m['content']}" for m in new), encoding="utf-8")
        while not ((reply := prompt.with_suffix(".reply")).exists() and reply.stat().st_size):
            time.sleep(0.5)
        text = reply.read_text(encoding="utf-8").strip()
        message = {"role": "assistant", "content": text}
        Relay.said = [*messages, message]
        read, written = sum(estimate_tokens(m["content"]) for m in messages), estimate_tokens(text)
        streams = request.get("stream")
        body: dict[str, Any] = {
            "model": "relay",
            "choices": [{"index": 0, "delta" if streams else "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
            "timings": {"prompt_n": prompt.stat().st_size // 4, "prompt_per_second": self.speed},
        }
        if streams:
            self._send("text/event-stream", f"data: {json.dumps(body)}\n\ndata: [DONE]\n\n")
        else:
            self._send("application/json", json.dumps(body))

    def _send(self, kind: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    Relay.folder, Relay.speed = Path(sys.argv[1]), float("".join(sys.argv[3:4]) or 1)
    Relay.folder.mkdir(parents=True, exist_ok=True)
    HTTPServer(("127.0.0.1", int(sys.argv[2])), Relay).serve_forever()

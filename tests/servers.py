"""Scripted loopback servers: a bare one, a model server and a search service."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from urllib.parse import parse_qs, urlsplit


class Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        length = int(self.headers.get("Content-Length") or 0)
        sent = self.rfile.read(length)
        self.body = json.loads(sent) if sent.startswith(b"{") else None
        self.route = urlsplit(self.path).path
        self.query = {key: values[0] for key, values in parse_qs(urlsplit(self.path).query).items()}
        self.server.requests.append(self)
        with contextlib.suppress(ConnectionError):
            self.server.respond(self)

    do_POST = do_HEAD = do_GET

    def begin(self, status=200, kind="text/html", **headers):
        self.send_response(status)
        for name, value in {"Content_Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def reply(self, body, status=200, kind="text/html", **headers):
        if isinstance(body, dict):
            body, kind = json.dumps(body), "application/json"
        self.begin(status, kind, **headers)
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def event(self, data):
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, respond=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.respond = respond or self.respond
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


def says(text, finish="stop", prompt_tokens=None, pause=0.0, speed=40, **delta):
    """A step of a model's script that streams this text."""

    def step(exchange):
        exchange.begin(kind="text/event-stream")
        exchange.event({"choices": [{"delta": {"role": "assistant", "content": None, **delta}}]})
        for piece in text.split(" ")[:-1]:
            time.sleep(pause)
            exchange.event({"choices": [{"delta": {"content": f"{piece} "}}]})
        exchange.event({"choices": [{"delta": {"content": text.split(" ")[-1]}, "finish_reason": finish}]})
        tokens = prompt_tokens or len(json.dumps(exchange.body["messages"])) // 4
        usage = {"prompt_tokens": tokens, "completion_tokens": len(text.split())}
        exchange.event(
            {"choices": [], "usage": usage, "timings": {"prompt_n": 99, "prompt_per_second": speed}}
        )
        exchange.wfile.write(b"data: [DONE]\n\n")

    return step


def fails(status, error):
    return lambda exchange: exchange.reply({"error": error}, status)


# How each of the flow's prompts begins, whatever its wording is.
OPENINGS = {
    file.name.removesuffix(".txt"): file.read_text(encoding="utf-8").partition("\n")[0].partition("$")[0]
    for file in resources.files("research_engine.flow.prompts").iterdir()
    if file.name.endswith(".txt")
}


def role_of(messages):
    """The name of the prompt that a call ends with, or else begins with. Its variants share it."""
    ends = (messages[-1].get("content") or "", messages[0]["content"])
    names = (name for text in ends for name, start in OPENINGS.items() if text.startswith(start))
    return next((name.partition("_")[0] for name in names), None)


class ModelServer(Server):
    """Plays `script`, a step a call; the last step repeats. A step is a text or a function.

    The calls around the writing are answered from `asides`, by a text, a function of the last message, or a
    list of them. They are kept in `heard`, and not in `calls`.
    """

    def __init__(self):
        self.script = ["The Velmora Bridge was designed by Ingrid Halvorsen."]
        self.names = ["scripted"]
        self.props = {"default_generation_settings": {"n_ctx": 8192}, "total_slots": 1}
        self.calls = []
        self.heard = []
        self.roles = []
        self.asides = {
            "plan": "Kind: question",
            "outline": "Section: Steel arches\nSection: Freight traffic\nSection: Major repairs",
            "calculate": "Operation: none",
            "answer": "?",
            "advice": "Yes",
            "repair": "?",
            "critique": "Mark: 9\nOpen: none",
        }
        super().__init__()

    @property
    def prompts(self):
        return [
            "\n".join(message.get("content") or "" for message in call["messages"]) for call in self.calls
        ]

    @property
    def shown(self):
        """Of each call in `calls`, the last message."""
        return [call["messages"][-1]["content"] for call in self.calls]

    def told(self, role):
        return [message for heard_as, message in self.heard if heard_as == role]

    def respond(self, exchange):
        if exchange.route == "/v1/models":
            exchange.reply({"data": [{"id": name} for name in self.names]})
        elif exchange.route == "/props" and self.props:
            exchange.reply(self.props)
        elif exchange.route == "/v1/chat/completions":
            self._complete(exchange, role_of(exchange.body["messages"]))
        else:
            exchange.reply("", 404)

    def _complete(self, exchange, role):
        self.roles.append(role)
        if role in self.asides:
            message, reply = exchange.body["messages"][-1]["content"], _next(self.asides[role])
            self.heard.append((role, message))
            step = reply(message) if callable(reply) else reply
        else:
            self.calls.append(exchange.body)
            step = _next(self.script)
        (says(step) if isinstance(step, str) else step)(exchange)


def _next(steps):
    if not isinstance(steps, list):
        return steps
    return steps.pop(0) if len(steps) > 1 else steps[0]


class Web(Server):
    """A search service and the pages that it finds. Every search finds `hits`, or else every page."""

    def __init__(self):
        self.pages = {}
        self.hits = None
        self.snippets = {}
        super().__init__()

    @property
    def queries(self):
        return [request.query.get("q") for request in self.requests if request.route == "/search"]

    def add(self, path, title, text):
        paragraphs = "".join(f"<p>{line}</p>" for line in text.split("\n"))
        self.pages[path] = (
            title,
            f"<html><head><title>{title}</title></head><body>{paragraphs}</body></html>",
        )

    def respond(self, exchange):
        if exchange.route == "/search":
            hits = self.hits(exchange.query["q"]) if self.hits else self.pages
            results = [
                {
                    "url": self.url + p,
                    "title": self.pages.get(p, ("",))[0],
                    "content": self.snippets.get(p, ""),
                }
                for p in hits
            ]
            exchange.reply({"results": results, "unresponsive_engines": []})
        elif exchange.route in self.pages:
            exchange.reply(self.pages[exchange.route][1])
        else:
            exchange.reply("gone", 404)

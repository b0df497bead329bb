"""Our standard report beside Local Deep Research's quick summary, with one model server and one search.

    python3.12 -m venv PEER && PEER/bin/pip install local-deep-research==1.10.7
    python -m benchmarks.peers benchmarks/questions.jsonl OUT --peer-python PEER/bin/python --split report
    research eval pairs OUT/ours OUT/peer --out judge

Set LLM_BASE_URL and SEARXNG_URL, and run nothing beside it. With the same OUT, a stopped run goes on.
Each report is written by a new process with an empty cache, whose model calls pass through a proxy that
counts them. `research verify` then audits each report from its text and its list of sources alone.
"""

import argparse
import asyncio
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx

from research_engine.auditing.citations import cited_sentences
from research_engine.cli import NOT_FOUND, say
from research_engine.cli.evaluate import print_figures
from research_engine.core.connections import tls_context
from research_engine.core.errors import ResearchError, ServiceError, UsageError
from research_engine.core.records import FAILED, Claim
from research_engine.core.settings import VARIABLES, Settings
from research_engine.evaluation.cases import Question, choose, read_cases
from research_engine.evaluation.results import Results, Row, key_of
from research_engine.evaluation.summary import Figure, share
from research_engine.flow.research import VERSION
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.endpoint import Endpoint, describe
from research_engine.rendering.markdown import named_blocks
from research_engine.runs.files import remove, write_text
from research_engine.runs.folder import REPORT, RunFolder

RESULTS_FORMAT = 1
SIDES = ("ours", "peer")
AUDITED, AUDIT = "audited.md", "audit.json"
APPENDICES = ("closest", "evidence", "tried", "verification")  # of our report, which state no findings
RESEARCH = [sys.executable, "-c", "import sys; from research_engine.cli import main; sys.exit(main())"]
PEER_SCRIPT = Path(__file__).with_name("peer_ldr.py").absolute()


@dataclass(frozen=True)
class Call:
    began: float
    ended: float
    ok: bool
    prompt_tokens: int
    completion_tokens: int


class Meter(ThreadingHTTPServer):
    """A proxy to the model server, which notes each chat call."""

    daemon_threads = False  # so that closing it waits for the last call to be noted

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(("127.0.0.1", 0), _Forward)
        self.endpoint = endpoint
        self.url = f"http://127.0.0.1:{self.server_port}{urlsplit(endpoint.url).path}"
        self.began = time.monotonic()
        self.calls: list[Call] = []

    def usage(self) -> Row:
        """The time until the first call is kept apart, since most of it is Python's imports."""
        busy, until, answered = 0.0, 0.0, [call for call in self.calls if call.ok]
        for call in sorted(self.calls, key=lambda call: call.began):  # calls side by side count once
            busy += max(0, call.ended - max(call.began, until))
            until = max(until, call.ended)
        now = time.monotonic()
        return {
            "seconds": round(now - self.began, 2),
            "seconds_to_start": round(min((call.began for call in self.calls), default=now) - self.began, 2),
            "seconds_in_the_model": round(busy, 2),
            "model_calls": len(answered),
            "failed_calls": len(self.calls) - len(answered),
            "prompt_tokens": sum(call.prompt_tokens for call in answered),
            "completion_tokens": sum(call.completion_tokens for call in answered),
        }


class _Forward(BaseHTTPRequestHandler):
    server: Meter

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        began, endpoint, received, ok = time.monotonic(), self.server.endpoint, bytearray(), False
        with (
            contextlib.suppress(ConnectionError, httpx.HTTPError),  # the caller sees the connection close
            httpx.stream(
                self.command,
                urljoin(endpoint.url, "/") + self.path.lstrip("/"),
                content=sent,
                headers={"Content-Type": "application/json", **endpoint.headers},
                timeout=None,
                trust_env=False,
                verify=tls_context(),
            ) as response,
        ):
            ok = response.is_success
            self.send_response(response.status_code)
            self.send_header("Content-Type", response.headers.get("Content-Type", "text/plain"))
            self.end_headers()
            for piece in response.iter_bytes():
                received += piece
                self.wfile.write(piece)
        if self.path.endswith("/chat/completions"):
            self.server.calls.append(Call(began, time.monotonic(), ok, *tokens_of(sent, bytes(received))))

    do_GET = do_POST

    def log_message(self, *_unused: object) -> None:
        pass


def tokens_of(request: bytes, reply: bytes) -> tuple[int, int]:
    """As the server counted them. Estimated where it did not say, as when a stream is cut short."""
    bodies: list[dict[str, Any]] = []
    for line in [reply] if reply.lstrip().startswith(b"{") else reply.splitlines():
        with contextlib.suppress(ValueError):
            bodies.append(json.loads(line.removeprefix(b"data:")))
    if usage := next((body["usage"] for body in reversed(bodies) if body.get("usage")), None):
        return usage["prompt_tokens"], usage["completion_tokens"]
    parts = (c.get("delta") or c.get("message") or {} for body in bodies for c in body.get("choices") or [])
    asked, written = (
        "".join(str(message.get("content") or "") for message in messages)
        for messages in (json.loads(request)["messages"], parts)
    )
    return estimate_tokens(asked), estimate_tokens(written)


@contextlib.contextmanager
def metered(endpoint: Endpoint) -> Iterator[Meter]:
    with Meter(endpoint) as meter:
        threading.Thread(target=meter.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield meter
        except BaseException:
            meter.block_on_close = False  # the server may still be working on a call that nobody awaits
            raise
        finally:
            meter.shutdown()


def ask_ours(question: str, folder: Path, meter: Meter, home: str) -> Row:
    variables = {"LLM_BASE_URL": meter.url, "LLM_MODEL": meter.endpoint.model, "RESEARCH_HOME": home}
    flags = ["--depth=standard", "--mode=plan_a", "--search=searxng", f"--out={folder}"]
    command = [*RESEARCH, "ask", *flags, "--", question]
    _run(command, {**os.environ, **variables}, folder, also=NOT_FOUND)
    result = RunFolder(folder).result()
    blocks = named_blocks(result, lambda _, claim, text: f"{text} {_numbers(claim)}")
    write_text(folder / AUDITED, "\n\n".join(block for name, block in blocks if name not in APPENDICES))
    return {"version": VERSION, "sources": len(result.sources)}


def _numbers(claim: Claim) -> str:
    return "".join(dict.fromkeys(f"[{citation.source}]" for citation in claim.citations))


def ask_peer(question: str, folder: Path, meter: Meter, home: str, python: str, searxng: str) -> Row:
    settings = {
        "llm.provider": "openai_endpoint",
        "llm.openai_endpoint.url": meter.url,
        "llm.model": meter.endpoint.model,
        "search.tool": "searxng",
        # By default it reads the HTML page, and breaks words where searx marks a match. We read the JSON.
        "search.engine.web.searxng.default_params.result_format": "json",
    }
    # The user's own settings for it would replace its defaults, and could name a cloud or turn on tracing.
    foreign = ("LDR_", "LANGCHAIN_", "LANGSMITH_", "OPENAI_")
    variables = {
        name: value
        for name, value in os.environ.items()
        if not (name in VARIABLES or name.startswith(foreign) or name.lower().endswith("_proxy"))
    } | {
        "LDR_DATA_DIR": home,
        # Given this way, it may be a private address.
        "LDR_SEARCH_ENGINE_WEB_SEARXNG_DEFAULT_PARAMS_INSTANCE_URL": searxng,
        "HF_HUB_OFFLINE": "1",
        "DO_NOT_TRACK": "1",
    }
    written = Path(home, "summary.json")
    command = [python, "-P", str(PEER_SCRIPT), str(written)]  # -P: our modules must not hide its own
    _run(command, variables, folder, given=json.dumps({"question": question, "settings": settings}))
    result: Row = json.loads(written.read_bytes())
    report = result.pop("report")
    write_text(folder / REPORT, report)
    write_text(folder / AUDITED, report)
    return result


def audit(folder: Path) -> list[str]:
    """The verdict on each sentence. Our run's saved sources are not used, since the peer has none."""
    sentences = cited_sentences((folder / AUDITED).read_text(encoding="utf-8"))
    if not any(sentence.targets for sentence in sentences):  # `verify` refuses such a report
        return ["uncited"] * len(sentences)
    if not (kept := folder / AUDIT).exists():
        say(f"Auditing {folder / AUDITED}")
        printed = _run([*RESEARCH, "verify", "--json", str(folder / AUDITED)], os.environ, folder, also=1)
        if not printed:  # the status is also 1 where a sentence does not hold
            raise ServiceError(f"The audit of {folder / AUDITED} failed. Read {folder.with_suffix('.log')}.")
        write_text(kept, printed)
    return [claim["verdict"] for claim in json.loads(kept.read_bytes())["claims"]]


def _run(command: list[str], env: Mapping[str, str], folder: Path, given: str = "", also: int = 0) -> str:
    """What it printed. Its exit status must be 0 or `also`."""
    (log := folder.with_suffix(".log")).parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as errors:
        try:
            done = subprocess.run(
                command, env=env, input=given, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8"
            )
        except OSError as error:
            raise UsageError(f"Cannot run {command[0]}: {error.strerror}. Check --peer-python.") from None
    if done.returncode not in (0, also):
        last = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        raise ServiceError(f"A run failed ({last}). Read {log}, then run this again to go on.")
    return done.stdout


def answer(
    side: str, case: Question, endpoint: Endpoint, settings: Settings, args: argparse.Namespace
) -> Row:
    results = Results(args.out / side, RESULTS_FORMAT, {"question", "usage"})
    key = key_of(repr((side, endpoint.model, case.question, VERSION if side == "ours" else None)))
    folder = args.out / side / "runs" / key
    if key not in results.rows or not (folder / REPORT).exists():
        remove(folder)  # a run that went on from its journal would seem cheaper than it is
        with tempfile.TemporaryDirectory() as home, metered(endpoint) as meter:
            outcome = (
                ask_ours(case.question, folder, meter, home)
                if side == "ours"
                else ask_peer(case.question, folder, meter, home, args.peer_python, settings.searxng_url)
            )
        usage = meter.usage()
        if side == "peer" and meter.calls and not usage["model_calls"]:  # it hides most failures
            raise ServiceError("Each of the peer's model calls failed. Read the model server's log.")
        # To `research eval pairs`, "ours" is a folder's own system, as against a baseline.
        header = {"id": case.id, "system": "ours", "side": side, "model": endpoint.model}
        results.add(key, header | {"question": case.question, "usage": usage} | outcome)
        say(f"{case.id} {side}: {outcome['sources']} sources, {usage}")
    return results.rows[key]


def figures_of(side: str, rows: Sequence[Row], verdicts: Sequence[str]) -> list[Figure]:
    costs = {name: [row["usage"][name] for row in rows] for name in rows[0]["usage"]}
    checked = [verdict for verdict in verdicts if verdict not in ("uncited", "unread")]
    shares = {
        "sentences with a citation": [verdict != "uncited" for verdict in verdicts],
        "cited sentences whose source was read": [v != "unread" for v in verdicts if v != "uncited"],
        "of those, that hold": [verdict not in FAILED for verdict in checked],
    }
    return [
        Figure(side, f"median {name.replace('_', ' ')}", statistics.median(values), len(values))
        for name, values in costs.items()
    ] + [share(side, name, trials) for name, trials in shares.items() if trials]


def compare(args: argparse.Namespace) -> list[Figure]:
    settings, sides = Settings.load(), [args.only] if args.only else SIDES
    if not settings.llm_base_url:
        raise UsageError("Both sides need one model server. Start one, and set LLM_BASE_URL to it.")
    if "peer" in sides and not args.peer_python:
        raise UsageError("Give --peer-python, the Python of an environment that has local-deep-research.")
    cases = choose(read_cases(args.questions, Question), args.split, args.kind, args.limit)
    if unknown := set(args.id) - {str(case.id) for case in cases}:
        raise UsageError(f"No chosen row has the id {min(unknown)}. Check --id, --split and --kind.")
    cases = [case for case in cases if not args.id or str(case.id) in args.id]
    if own := [str(case.id) for case in cases if case.file or case.document or case.history]:
        say(f"Left out, since they need more than a search: {', '.join(own)}")
    if not (cases := [case for case in cases if str(case.id) not in own]):
        raise UsageError("No question for a search is left. Check the file, --split and --kind.")
    endpoint = asyncio.run(describe(settings.llm_base_url, settings.llm_api_key, settings, say))
    rows: dict[str, list[Row]] = {side: [] for side in sides}
    for case in cases:  # in turns, since a machine's speed drifts
        for side in sides:
            rows[side].append(answer(side, case, endpoint, settings, args))
    figures = []
    for side, answered in rows.items():
        verdicts = [verdict for row in answered for verdict in audit(args.out / side / "runs" / row["key"])]
        figures += figures_of(side, answered, verdicts)
    return figures


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path, help="JSONL, as for `research eval`")
    parser.add_argument("out", type=Path, help="the results go in its folders `ours` and `peer`")
    parser.add_argument("--peer-python", help="the Python of the peer's environment")
    parser.add_argument("--only", choices=SIDES, help="run one side")
    parser.add_argument("--split", help="only the rows of this split")
    parser.add_argument("--kind", action="append", default=[], help="only rows of this kind; repeatable")
    parser.add_argument("--limit", type=int, help="at most this many rows of each kind")
    parser.add_argument("--id", action="append", default=[], help="only the row with this id; repeatable")
    parser.add_argument("--json", action="store_true", help="print JSON")
    args = parser.parse_args(argv)
    try:
        print_figures(compare(args), as_json=args.json)
    except ResearchError as error:
        say(str(error))
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main())

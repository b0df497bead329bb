"""Speed, as ratios within one run: `python -m benchmarks.speed PART... [FLAGS]`. Run nothing beside it.

server   our servers against llama-bench on the same file, and beside one busy process
report   a standard report from cold, with each server and with an earlier checkout; needs a search
again    a quick question while the model is still loaded
install  the size of a fresh install, and the time of --help
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.peers import RESEARCH
from benchmarks.timings import servers_at_hand, timed_completions
from research_engine.core.settings import Settings
from research_engine.inference.machine import cpu_threads
from research_engine.inference.shared_server import stop_idle
from research_engine.inference.store import ModelStore
from research_engine.runs.files import read_lines

ROOT = Path(__file__).parent.parent
READ, WRITTEN, ROUNDS = 192, 24, 3
# Hot sampling after nonsense repeats nothing, so that drafting from the prompt cannot flatter us.
CALL = {
    "prompt": random.Random(0).sample(range(1000, 30_000), READ),
    "n_predict": WRITTEN,
    "temperature": 5,
    "min_p": 0,
}
QUICK = (
    "How long does the model stay loaded after a command?",
    "Which port does the web UI listen on?",
    "How many pages of one host are fetched at a time?",
    "Which library reads DOCX files?",
)


def server(args: argparse.Namespace, settings: Settings) -> None:
    """In turns, since a shared machine's own speed drifts."""
    model = ModelStore(settings.models_dir, print).chat_model(settings.model)
    bench = [
        args.llama_bench,
        "-m",
        model,
        *f"-p {READ} -n {WRITTEN} -r 1 -t {cpu_threads()} -o json".split(),
    ]
    rounds: dict[str | None, list[list[float]]] = {
        binary: [] for binary in (None, *servers_at_hand(settings))
    }
    for _ in range(ROUNDS):
        best = [row["avg_ts"] for row in json.loads(subprocess.check_output(bench))] if bench[0] else [1, 1]
        for binary, ratios in rounds.items():
            with timed_completions(settings, model, binary) as complete:
                complete(CALL | {"prompt": [1000], "n_predict": 2})  # as llama-bench warms up
                reads, writes = map(complete(CALL).get, ("prompt_per_second", "predicted_per_second"), (0, 0))
                with _busy_neighbour():
                    busy = complete(CALL | {"prompt": [1000]})["predicted_per_second"]
            stop_idle(settings.models_dir)
            ratios.append([reads / best[0], writes / best[1], busy / writes])
    print(f"As a share of llama-bench, which last gave {best}:" if bench[0] else "In tokens a second:")
    for binary, ratios in rounds.items():
        figures = (
            f"{statistics.median(own):.2f} ({min(own):.2f}–{max(own):.2f})"
            for own in zip(*ratios, strict=True)
        )
        print("  {} reads {} and writes {}; when busy it keeps {}".format(binary or "embedded", *figures))


@contextlib.contextmanager
def _busy_neighbour() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()


def report(args: argparse.Namespace, settings: Settings) -> None:
    ways: dict[str, tuple[Path, dict[str, str]]] = {"before": (args.before, {})} if args.before else {}
    ways["embedded"] = (ROOT, {"LLAMA_SERVER": "none"})
    ways |= {"native": (ROOT, {})} if servers_at_hand(settings) else {}
    rows = [row for row in read_lines(ROOT / "benchmarks/reports.jsonl") if row["split"] == "report"]
    for row in rows[args.first : args.first + args.limit]:
        print(row["question"])
        for way, (checkout, variables) in ways.items():
            stop_idle(settings.models_dir)
            with tempfile.TemporaryDirectory() as home:  # so no page is cached
                seconds, result = _ask(checkout, variables | {"RESEARCH_HOME": home}, row["question"])
                events = read_lines(Path(result["folder"], "events.jsonl"))
            times = [
                datetime.fromisoformat(e["timestamp"]) for e in events if e["kind"] in ("verdict", "finished")
            ]
            first = 1 - (times[-1] - times[0]).total_seconds() / seconds
            claims = [claim["text"].lower() for claim in result["claims"] if claim["published"]]
            covered = sum(
                any(word.lower() in " ".join(claims) for word in point) for point in row["key_points"]
            )
            outside = 1 - result["usage"]["model_seconds"] / seconds
            print(
                f"  {way}: {seconds:.0f} s, {outside:.0%} outside the model, "
                f"first sentence at {first:.0%}; {len(claims)} claims, {covered} of {len(row['key_points'])} "
                f"key points; {result['usage']}",
                flush=True,
            )


def again(*_unused: object) -> None:
    with tempfile.TemporaryDirectory() as home:
        asked = [_ask(ROOT, {"RESEARCH_HOME": home}, q, "--depth=quick", "--data-dir=docs") for q in QUICK]
    for seconds, result in asked:
        print(
            f"{seconds:.1f} s, {seconds - result['usage']['model_seconds']:.1f} s more than the model's own"
        )


def _ask(checkout: Path, variables: dict[str, str], *arguments: str) -> tuple[float, Any]:
    started = time.monotonic()
    done = subprocess.run(
        [*RESEARCH, "ask", "--json", *arguments],
        cwd=checkout,
        env=os.environ
        | variables
        | {"PYTHONPATH": str(checkout.absolute())},  # for the server that it starts too
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return time.monotonic() - started, json.loads(done.stdout)


def install(*_unused: object) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "Scripts" if os.name == "nt" else "bin")
        subprocess.check_call([sys.executable, "-m", "venv", scratch])
        subprocess.check_call([programs / "pip", "install", "-q", "-c", ROOT / "constraints.txt", ROOT])
        size = sum(path.lstat().st_size for path in Path(scratch).rglob("*"))
        times = []
        for _ in range(5):
            started = time.monotonic()
            subprocess.check_output([programs / "research", "--help"])
            times.append(time.monotonic() - started)
    print(f"{size / 1e6:.0f} MB with pip and bytecode; --help takes {statistics.median(times):.2f} s")


if __name__ == "__main__":
    parts: dict[str, Callable[..., None]] = {part.__name__: part for part in (server, report, again, install)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--llama-bench", help="the program, from a native build")
    parser.add_argument("--before", type=Path, help="a checkout to compare reports with")
    parser.add_argument("--first", type=int, default=0, help="the first row of reports.jsonl's report split")
    parser.add_argument("--limit", type=int, default=1, help="how many reports")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments, Settings.load())

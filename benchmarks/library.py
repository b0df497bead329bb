"""The library's speed: `python -m benchmarks.library QUESTIONS.jsonl FOLDER...`, on an idle machine.

The folders' HTML pages are ingested, and copied as text until there are 100,000 chunks to search.
"""

import dataclasses
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from research_engine.core.settings import Settings
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.records import Record
from research_engine.library.sync import sync
from research_engine.sources.files import read_file
from research_engine.sources.guard import READERS

CHUNKS = 100_000


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ingest_seconds(library: Library, folder: Path) -> float:
    return timed(lambda: sync(library.record_store, [folder], "documents", library.settings, lambda *_: None))


def measure_ingest(pages: list[Path], scratch: Path) -> Library:
    libraries = {name: Library(Settings.load(home=scratch / f"{name}-home")) for name in ("tenth", "all")}
    for name, chosen in (("tenth", pages[::10]), ("all", pages)):
        (scratch / name).mkdir()
        for number, page in enumerate(chosen):
            (scratch / name / f"{number}.html").write_bytes(page.read_bytes())
    library = libraries["all"]

    def extract(paths: list[Path]) -> None:
        with ThreadPoolExecutor(READERS) as pool:
            list(pool.map(lambda path: read_file(path, library.settings), paths))

    extract(pages[::50])  # starts the readers
    alone, first = timed(lambda: extract(pages)), ingest_seconds(library, scratch / "all")
    again, tenth = (
        ingest_seconds(library, scratch / "all"),
        ingest_seconds(libraries["tenth"], scratch / "tenth"),
    )
    print(f"{len(pages)} pages: extraction {alone:.1f} s; ingest {first:.1f} s ({first / alone:.2f} times)")
    print(
        f"Again: {again:.3f} s ({again / first:.1%}). Ten times the pages: {first / tenth:.1f} times the time"
    )
    return library


def fill(library: Library) -> None:
    """The vectors are random: an exact search takes as long whatever they are."""
    record_store, random = library.record_store, np.random.default_rng(0)
    meaning = library.meaning(print)
    assert meaning, "the embedder is switched off"
    meaning.catch_up(dataclasses.replace(DOCUMENTS, paths=(Path("/none"),)), lambda *_: None, print)
    originals = [
        (record_store.document(e.location), list(record_store.chunks(e.id).values()))
        for e in record_store.entries(DOCUMENTS)
    ]
    total = sum(len(chunks) for _, chunks in originals)
    for number, (document, chunks) in enumerate(itertools.cycle(originals)):
        if total >= CHUNKS:
            break
        distinct = dataclasses.replace(document, text=f"{document.text}\n{number}")  # a search joins copies
        record_store.store([Record(f"copy {number}", "documents", document=distinct, chunks=chunks)])
        total += len(chunks)
    for entry in record_store.entries(DOCUMENTS):
        ids = list(record_store.chunks(entry.id))
        meaning.store.put(entry.id, ids, (random.normal(size=(len(ids), 384)) / 384**0.5).astype(np.float32))
    with record_store.database.writing() as db:
        db.execute("UPDATE documents SET embedded = 1")
    print(f"{total:,} chunks", flush=True)


def measure_search(home: Path, questions: Path) -> None:
    library = Library(Settings.load(home=home))
    queries = [json.loads(line)["question"] for line in questions.read_text(encoding="utf-8").splitlines()]
    queries += [entry.title for entry in library.record_store.entries(DOCUMENTS)[:1500:8]]
    first = timed(lambda: library.search("a first search loads the vectors", DOCUMENTS, 200))
    seconds = [timed(lambda query=query: library.search(query, DOCUMENTS, 200)) for query in queries]  # type: ignore[misc]
    print(
        f"Search (n = {len(seconds)}): median {statistics.median(seconds) * 1000:.0f} ms, p95 "
        f"{statistics.quantiles(seconds, n=20)[-1] * 1000:.0f} ms, first {first:.2f} s; "
        f"{psutil.Process().memory_info().rss / 1e6:.0f} MB resident"
    )


if __name__ == "__main__":
    if sys.argv[1] == "--search":  # in a process of its own, so that its memory is the search's
        measure_search(Path(sys.argv[2]), Path(sys.argv[3]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            found = sorted(page for folder in sys.argv[2:] for page in Path(folder).rglob("*.html"))
            fill(filled := measure_ingest(found, Path(scratch)))
            subprocess.run(
                [sys.executable, "-m", __spec__.name, "--search", filled.settings.home, sys.argv[1]]
            )

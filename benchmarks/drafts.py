"""Check the labelled sentences of real drafts, with no chat model.

    python -m benchmarks.drafts SPLIT CORPUS...

A corpus is as for `benchmarks.web`, or a folder of PDFs. `drafts.jsonl` only points at the
passages that each writer was shown, and at any long run of words that a sentence took from them.
"""

import argparse
import functools
import hashlib
import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.site import load
from research_engine.checking.loading import load_checker
from research_engine.cli import say
from research_engine.cli.evaluate import print_figures
from research_engine.core.records import Passage
from research_engine.core.settings import Settings
from research_engine.evaluation.summary import Figure, share
from research_engine.flow.check import check
from research_engine.flow.evidence import Evidence
from research_engine.flow.statements import Statement
from research_engine.readers import read_bytes
from research_engine.retrieval.passages import passages
from research_engine.runs.files import read_lines


def digest(passage: Passage) -> str:
    return hashlib.sha256(passage.quote.encode()).hexdigest()[:6]


def reader_of(corpora: Sequence[Path]) -> Callable[[str], list[Passage]]:
    pages = {page.path: page.markup for corpus in corpora for page in load(corpus)}
    files = {file.name: file for corpus in corpora for file in corpus.glob("*.pdf")}

    @functools.cache
    def read(source: str) -> list[Passage]:
        if source in files:
            return list(passages(read_bytes(files[source].read_bytes(), source)))
        return list(passages(read_bytes(pages[source], f"http://127.0.0.1{source}", "text/html")))

    return read


def sentences_of(
    row: dict[str, Any], read: Callable[[str], list[Passage]]
) -> Iterator[tuple[Statement, Evidence]]:
    shown = [
        min((p for p in read(source) if digest(p) == wanted), key=lambda p: abs(p.start - start))
        for source, places in row["evidence"]
        for start, wanted in places
    ]
    for said in row["sentences"]:
        evidence = Evidence(shown[: said["shown"]])
        parts = (
            part
            if isinstance(part, str)
            else " ".join(evidence.cited([part[0]])[0].quote.split()[part[1] : part[2]])
            for part in said["text"]
        )
        cell = said.get("cell")
        yield Statement(" ".join(parts), tuple(said["cites"]), cell=cell and tuple(cell)), evidence


def main(split: str, corpora: Sequence[Path]) -> None:
    checker, read = load_checker(Settings.load(), say), reader_of(corpora)
    trials, seconds = defaultdict[tuple[str, str], list[bool]](list), []
    for row in (row for row in read_lines(Path(__file__).with_suffix(".jsonl")) if row["split"] == split):
        try:
            statements = list(sentences_of(row, read))
        except (KeyError, ValueError):
            say(f"Left out, since a source is missing or reads otherwise now: {row['question']}")
            continue
        for said, (statement, evidence) in zip(row["sentences"], statements, strict=True):
            began, label = time.monotonic(), said["label"]
            finding = check(statement, evidence, checker, row["question"])
            seconds.append(time.monotonic() - began)
            print(json.dumps([said["writer"], label, finding.verdict, statement.text]), file=sys.stderr)
            for writer in (said["writer"], "all"):
                trials[writer, f"{label}: published"].append(finding.published)
                if finding.published and label != "advice":
                    trials[writer, "published: backed"].append(label == "backed")
    figures = [share(*name, outcomes) for name, outcomes in sorted(trials.items())]
    mean = Figure("all", "milliseconds a sentence", 1000 * statistics.fmean(seconds), len(seconds))
    print_figures([*figures, mean], as_json=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["tune", "report"])
    parser.add_argument("corpora", type=Path, nargs="+")
    arguments = parser.parse_args()
    main(arguments.split, arguments.corpora)

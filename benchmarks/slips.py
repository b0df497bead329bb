"""Join `slips.jsonl` with the public texts that it points into, as rows for `research eval`.

    python -m benchmarks.slips DATA > pairs.jsonl

An item has a sentence that is one slip from its evidence, and most have an honest rewording too.
"""

import argparse
import functools
import json
from collections.abc import Iterator
from pathlib import Path

from research_engine.runs.files import read_lines


def pairs(data: Path) -> Iterator[dict[str, object]]:
    rows_of = functools.cache(lambda name: list(read_lines(data / name)))
    for item in read_lines(Path(__file__).with_suffix(".jsonl")):
        row = rows_of(item["file"])[item["line"] - 1]
        evidence = (row.get("text") or row["document"])[item["start"] : item["end"]]
        for side in filter(item.get, ("wrong", "honest")):
            labels = {"supported": side == "honest", "kind": item["kind"], "split": item["split"]}
            yield {"claim": item[side], "evidence": evidence, **labels}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with squad-corpus.jsonl and people/")
    for pair in pairs(parser.parse_args().data):
        print(json.dumps(pair))

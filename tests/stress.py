"""Each reader at ten times a usual size, then fuzzed: `python tests/stress.py SECONDS [FILE...]`."""

import faulthandler
import io
import random
import sys
import time
import tracemalloc
import zipfile
from collections import Counter
from pathlib import Path

from samples import zipped
from writers import DOCUMENTS, TABLES, as_bytes

from research_engine.core.errors import UnreadableError
from research_engine.readers import read_bytes

USUAL = 300  # paragraphs or rows


def sample(name, count):
    prose = "Entry {} of the log says that the pump was checked and found in good order on that day."
    if name in DOCUMENTS:
        return as_bytes(DOCUMENTS[name]([prose.format(n) for n in range(count)]))
    return as_bytes(TABLES[name]([[f"Boat {n}", "Osk", str(n)] for n in range(count)]))


def cost(body, name):
    started = time.process_time()
    read_bytes(body, name)
    seconds = time.process_time() - started
    tracemalloc.start()
    read_bytes(body, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def damaged(body, chance):
    """In an archive it is a member that is damaged, or nothing would get past the checksums."""
    if body.startswith(b"PK") and chance.random() < 0.9:
        archive = zipfile.ZipFile(io.BytesIO(body))
        members = {name: archive.read(name) for name in archive.namelist()}
        name = chance.choice(sorted(members))
        return zipped(members | {name: damaged(members[name], chance)})
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randint(0, len(body)), chance.randint(0, len(body))
        piece = body[other : other + chance.randint(1, 60)]
        put = chance.choice([b"", chance.randbytes(2), piece, piece * 2000, b"99999999"])
        body = body[:at] + put + body[at + chance.choice([0, 1, len(piece)]) :]
    return body


if __name__ == "__main__":
    files = {path.name: path.read_bytes() for path in map(Path, sys.argv[2:])}
    for name in [] if files else [*DOCUMENTS, *TABLES]:
        read_bytes(sample(name, 3), name)
        (seconds, peak), (more_seconds, more_peak) = (
            cost(sample(name, n), name) for n in (USUAL, 10 * USUAL)
        )
        print(f"{name}: {more_seconds / seconds:.0f} times the time, {more_peak / peak:.0f} times the memory")
    files = files or {name: sample(name, 5) for name in [*DOCUMENTS, *TABLES]}
    outcomes, slowest, end, seed = Counter(), (0, "", 0), time.monotonic() + float(sys.argv[1]), 0
    while time.monotonic() < end:
        chance, seed = random.Random(seed), seed + 1
        name = chance.choice(sorted(files))
        body, started = damaged(files[name], chance), time.monotonic()
        faulthandler.dump_traceback_later(20, exit=True)
        try:
            outcomes["read" if read_bytes(body, name).text else "empty"] += 1
        except UnreadableError:
            outcomes["refused"] += 1
        slowest = max(slowest, (time.monotonic() - started, name, seed - 1))
    print(dict(outcomes), "slowest: {:.1f} s, {}, seed {}".format(*slowest))

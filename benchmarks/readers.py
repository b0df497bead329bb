"""The readers on real files: `python -m benchmarks.readers FOLDER`.

FOLDER has `html`, `pdf`, `docx` and `zim` folders, each with an `expected.json` that gives known text.
"""

import json
import logging
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pypdf
import pypdfium2

from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.readers import read_bytes
from research_engine.sources.files import read_file
from research_engine.sources.zim import ZimArchive

_REPLIES = ("comment", "answer", "accepted answer")


def word_f1(found: str, gold: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", text.lower())) for text in (found, gold))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _expected(folder: Path) -> list[dict[str, Any]]:
    return list(json.loads((folder / "expected.json").read_bytes()))


def read_all(root: Path) -> None:
    settings, scores, kept, outcomes = Settings.load(), [], Counter[str](), Counter[str]()
    started = time.perf_counter()
    for folder in sorted(path for path in root.iterdir() if path.is_dir()):
        for case in _expected(folder):
            path = folder / case["file"]
            try:
                document = (
                    ZimArchive(path, settings).article()
                    if folder.name == "zim"
                    else read_file(path, settings)
                )
            except UnreadableError as error:
                outcomes["refused"] += 1
                print(f"refused {path.name}: {error}")
                continue
            outcomes["read"] += 1
            comments = (place.start for place in document.places if place.name.startswith(_REPLIES))
            text = " ".join(document.text[: next(comments, None)].split())
            if "text" in case:
                scores.append(word_f1(text, case["text"]))
            for kind in ("must", "must_not", "paragraphs"):
                kept[f"{kind} stated"] += len(case.get(kind, []))
                kept[f"{kind} found"] += sum(" ".join(piece.split()) in text for piece in case.get(kind, []))
    print(dict(outcomes), dict(kept), f"in {time.perf_counter() - started:.1f} s")
    print(f"Word F1: {statistics.fmean(scores):.3f} (n = {len(scores)}, lowest {min(scores):.2f})")


def compare_pdf_libraries(folder: Path) -> None:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    readers: dict[str, Callable[[Path], str]] = {
        "pypdf": lambda path: "\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages),
        "pypdfium2": lambda path: "\n".join(
            page.get_textpage().get_text_range().replace("\ufffe", "") for page in pypdfium2.PdfDocument(path)
        ),
        "ours": lambda path: read_bytes(path.read_bytes(), path.name).text,
    }
    cases = [case for case in _expected(folder) if case["first_page_has_text"] and "password" not in case]
    for name, read in readers.items():
        started = time.perf_counter()
        texts = [read(folder / case["file"]) for case in cases]
        seconds = time.perf_counter() - started
        scores = [
            word_f1(text, (folder / case["text_file"]).read_text(encoding="utf-8"))
            for case, text in zip(cases, texts, strict=True)
            if "text_file" in case
        ]
        print(f"{name}: {seconds:.2f} s for {len(cases)} files; word F1 {statistics.fmean(scores):.3f}")


if __name__ == "__main__":
    read_all(Path(sys.argv[1]))
    compare_pdf_libraries(Path(sys.argv[1], "pdf"))

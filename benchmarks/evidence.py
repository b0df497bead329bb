"""How often the evidence pack holds the answer: `python -m benchmarks.evidence QUESTIONS CORPUS`.

The corpus becomes a folder of files. Each question of the `report` split runs up to the writer.
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

from research_engine.draft import Draft
from research_engine.engine import Engine
from research_engine.evaluation.cases import Question, choose, read_cases
from research_engine.events import Events
from research_engine.intent import Ask
from research_engine.lookup.select import select
from research_engine.records import Request
from research_engine.settings import Settings


async def measure(questions: list[Question], folder: Path) -> None:
    held = 0
    async with Engine(Settings.load(home=folder / ".home")) as engine:
        for number, case in enumerate(questions, 1):
            request = Request(case.question, "quick", data_dirs=(folder,))
            run = await engine.prepare(request, Events("", []), Draft())
            chosen = (await select(Ask(case.question), run.collector, run.writer)).sentences
            pack = " ".join(sentence.quote for sentence in sorted(chosen, key=lambda s: s.start)).lower()
            held += (found := any(answer.lower() in pack for answer in case.answers))
            print(f"{held}/{number} {'' if found else case.question}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for position, line in enumerate(Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()):
            text = "# {title}\n\n{text}\n".format(**json.loads(line))
            Path(scratch, f"{position}.md").write_text(text, encoding="utf-8")
        cases = choose(read_cases(Path(sys.argv[1]), Question), (sys.argv[3:] or ["report"])[0], [], None)
        asyncio.run(measure(cases, Path(scratch).resolve()))

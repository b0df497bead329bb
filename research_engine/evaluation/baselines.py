"""What we compare ourselves with. Both use the same search service and readers."""

import re

from research_engine import prompts, thresholds
from research_engine.inference.chat import Call
from research_engine.retrieval.keywords import Keywords
from research_engine.retrieval.passages import wording
from research_engine.retrieval.ranking import Ranking
from research_engine.sources.searcher import Query
from research_engine.stages.draft import declines
from research_engine.stages.ingest import ingest, ingest_named
from research_engine.stages.run import Run

CHUNK_WORDS = 200
CHUNKS = 5
ANSWER_TOKENS = 120


async def plain(run: Run) -> tuple[str, bool]:
    """The same model, given the best chunks by BM25 and asked to cite: its answer, and if it declined."""
    await _read(run)
    chunks = []
    for document in run.gathered.index.documents:
        words = document.text.split()
        for first in range(0, len(words), CHUNK_WORDS):
            chunks.append(f"{document.title}: {' '.join(words[first : first + CHUNK_WORDS]).lstrip('# ')}")
    keywords = Keywords()
    keywords.add(enumerate(chunks))
    best = [chunks[row] for row in keywords.search(run.request.question, CHUNKS, range(len(chunks)))]
    evidence = "\n\n".join(f"[{number}] {chunk}" for number, chunk in enumerate(best, 1))
    messages = prompts.messages("baseline", evidence=evidence, question=run.request.question)
    answer = re.sub(r"\[\d+\]", "", (await run.ask("synthesize", Call(messages, ANSWER_TOKENS))).text).strip()
    return answer, declines(answer) or "not found" in answer.lower()


async def top_sentence(run: Run) -> tuple[str, bool]:
    """The ranker's best sentence, pasted. It needs no writer, and every answer is copied."""
    await _read(run)
    best = Ranking(run.request.question, run.gathered.index, run.ranker).best_sentences()[:1]
    return (wording(best[0]), False) if best and best[0].score >= thresholds.RELEVANCE_FLOOR else ("", True)


async def _read(run: Run) -> None:
    await ingest_named(run)
    for searcher in run.searchers:
        await ingest(run, (await searcher.search(Query(run.request.question))).leads, thresholds.PAGES)

"""What we compare ourselves with. Both use the same search service and readers."""

import re

from research_engine.core import thresholds
from research_engine.evaluation.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement
from research_engine.inference.chat import Call
from research_engine.retrieval.keywords import Keywords
from research_engine.retrieval.passages import wording
from research_engine.retrieval.ranking import best_sentences
from research_engine.sources.searcher import Query

CHUNK_WORDS = 200
CHUNKS = 5
ANSWER_TOKENS = 120
LEAST_SCORE = -2.0  # the ranker's, for a sentence to be given as the answer


async def plain(services: Services) -> tuple[str, bool]:
    """The same model, given the best chunks by BM25 and asked to cite: its answer, and if it declined."""
    await _read(services)
    chunks = []
    for document in services.collector.index.documents:
        words = document.text.split()
        for first in range(0, len(words), CHUNK_WORDS):
            chunks.append(f"{document.title}: {' '.join(words[first : first + CHUNK_WORDS]).lstrip('# ')}")
    keywords = Keywords()
    keywords.add(enumerate(chunks))
    best = [chunks[row] for row in keywords.search(services.request.question, CHUNKS, range(len(chunks)))]
    evidence = "\n\n".join(f"[{number}] {chunk}" for number, chunk in enumerate(best, 1))
    messages = PROMPTS.messages("baseline", evidence=evidence, question=services.request.question)
    answer = re.sub(
        r"\[\d+\]", "", (await services.writer.ask("synthesize", Call(messages, ANSWER_TOKENS))).text
    ).strip()
    return answer, Statement(answer).not_found is not None or "not found" in answer.lower()


async def top_sentence(services: Services) -> tuple[str, bool]:
    """The ranker's best sentence, pasted. It needs no writer, and every answer is copied."""
    await _read(services)
    best = best_sentences(services.request.question, services.collector.index, services.collector.ranker)
    return (wording(best[0]), False) if best and best[0].score >= LEAST_SCORE else ("", True)


async def _read(services: Services) -> None:
    await services.collector.reader.read_named()
    for searcher in services.collector.searchers:
        await services.collector.reader.read(
            (await searcher.search(Query(services.request.question))).leads, thresholds.PAGES["quick"]
        )

"""Whether what was found answers a question, in the chat model's view."""

from collections.abc import Sequence

from research_engine.records import Finding
from research_engine.retrieval.outline import glimpse
from research_engine.writer import Writer

SHOWN_WORDS = 70


async def odds_of_answering(question: str, findings: Sequence[Finding], writer: Writer) -> float | None:
    texts = (glimpse(f.evidence[0]) if f.verdict == "quoted" else f.text for f in findings)
    answer = " ".join(" ".join(texts).split()[:SHOWN_WORDS])
    return await writer.judge("critique", "answers", question=question, answer=answer)

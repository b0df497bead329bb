"""After long evidence its best sentences are shown again, since a small model answers from the first page."""

from research_engine.core import thresholds
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.encoders import Ranker
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.products import without_names
from research_engine.retrieval.ranking import fused
from research_engine.retrieval.sections import first_fitting, fit_whole

RANKED_TOKENS = 3000  # of the best sections, whose sentences are ranked
LEAD = "Of all those, a ranker found these nearest to the message:"


def recap(task: Task, evidence: Evidence, ranker: Ranker) -> str:
    """Each with the next of its paragraph, which may be its other half. A summary has no best sentences."""
    if task.is_on_whole_documents or task.earlier or fit_whole(evidence.passages, thresholds.RECAP_FROM):
        return ""
    prose = (passage for passage in evidence.passages if passage.kind in ("prose", "item"))
    best = first_fitting(sorted(prose, key=lambda passage: -passage.score), RANKED_TOKENS)
    pairs = [own[at : at + 2] for own in map(sentences, best) for at in range(len(own))]
    rankings = []
    for query in task.queries:
        scores = ranker.rank(without_names(query, task.products), [pair[0].quote for pair in pairs])
        rankings.append(sorted(range(len(pairs)), key=scores.__getitem__, reverse=True))
    numbers = {sentence: number for number, sentence in enumerate(evidence.sentences, 1)}
    chosen, left = set[int](), thresholds.RECAP_TOKENS
    for at in fused(rankings, thresholds.FUSION):
        if left <= 0:
            break
        new = {numbers[sentence]: sentence for sentence in pairs[at] if numbers[sentence] not in chosen}
        left -= sum(estimate_tokens(sentence.quote) for sentence in new.values())
        chosen.update(new)
    return "\n".join([LEAD, *map(evidence.line, sorted(chosen))]) if chosen else ""

"""Cases that any sound encoder gets right. A badly quantised file loads and runs, and answers at random."""

import json
from pathlib import Path

from research_engine.inference.encoders import CrossRanker, EntailmentModel, SentenceSimilarity

# A question, a text that answers it, what follows from that text, and what does not.
_CASES = (
    (
        "Who built the quay?",
        "The quay was built by local masons in 1820, and rebuilt after a storm.",
        "Masons built the quay.",
        "The quay was never rebuilt.",
    ),
    (
        "What do sea otters eat?",
        "Sea otters feed on urchins and crabs, which they open with stones.",
        "Sea otters eat crabs.",
        "Sea otters eat only seaweed.",
    ),
    (
        "When does the lease end?",
        "The lease ends in March, and the tenant must return both keys on that day.",
        "The tenant has to give back the keys.",
        "The lease ends in October.",
    ),
)


def passes_known_cases(folder: Path) -> bool:
    config = json.loads((folder / "config.json").read_bytes())
    texts = [text for _, text, *_ in _CASES]
    if "entailment" in map(str.lower, config.get("id2label", {}).values()):
        entail = EntailmentModel(folder).entail
        return all(
            entail(text, yes).entailed > 0.5 > entail(text, no).entailed for _, text, yes, no in _CASES
        )
    if "SequenceClassification" in str(config.get("architectures")):
        ranker = CrossRanker(folder)
        scores = [ranker.rank(question, texts) for question, *_ in _CASES]
    else:
        alike = SentenceSimilarity(folder).similarity
        scores = [[alike(question, text) for text in texts] for question, *_ in _CASES]
    return all(row.index(max(row)) == right for right, row in enumerate(scores))

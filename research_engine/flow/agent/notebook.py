"""What the agent has been shown. A sentence keeps its number, so the answer cites what the model read."""

from collections.abc import Iterable

from research_engine.core.records import Finding, Passage
from research_engine.flow.evidence import Evidence
from research_engine.retrieval.passages import sentences


class Notebook:
    def __init__(self) -> None:
        self.evidence = Evidence([])

    def show(self, passages: Iterable[Passage]) -> str:
        """Those that are new, as numbered text. Of the others, only their numbers."""
        old, passages = self.evidence, list(dict.fromkeys(passages))
        numbers = {sentence: number for number, sentence in enumerate(old.sentences, 1)}
        known = set(old.passages)
        again = [numbers[sentence] for p in passages if p in known for sentence in sentences(p)]
        self.evidence = Evidence([*old.passages, *(p for p in passages if p not in known)], old.calculation)
        new = self.evidence.text(skip=len(old.passages))
        seen = f"You have read these already: {', '.join(f'[{n}]' for n in again[:8])}" * bool(again)
        return "\n".join(filter(None, [new, seen]))

    def keep(self, calculation: Finding) -> str:
        """In place of any earlier one."""
        self.evidence = Evidence(self.evidence.passages, calculation)
        return f"[0] {calculation.text}"

    @property
    def shown(self) -> list[Passage]:
        computed = self.evidence.calculation.evidence if self.evidence.calculation else ()
        return [*self.evidence.passages, *computed]

"""The text that a model reads, with a number before each sentence, row and code block."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from research_engine.core.records import Finding, Passage
from research_engine.retrieval.outline import introduction, name_of, plain_heading
from research_engine.retrieval.passages import sentences, step_of

# A source's own, which would pass for our numbers. An index, as in `items[2]` or `$[2]`, is none.
_FOOTNOTE = re.compile(r"(?<![^\s.,;:!?)”\"。，])(?:\[\d{1,3}\])+")


class Evidence:
    """A calculation has the number 0."""

    def __init__(self, passages: Sequence[Passage], calculation: Finding | None = None) -> None:
        self.passages, self.calculation = passages, calculation
        self.sentences = [sentence for passage in passages for sentence in sentences(passage)]

    def cited(self, numbers: Iterable[int]) -> list[Passage]:
        return [self.sentences[n - 1] for n in dict.fromkeys(numbers) if 0 < n <= len(self.sentences)]

    def beside(self, numbers: Sequence[int]) -> list[Passage]:
        """The sentences just before and after those, under the same heading."""
        near = (
            other
            for number in numbers
            for own in self.cited([number])
            for other in self.cited(n for n in (number - 1, number + 1) if n not in numbers)
            if (other.document, other.headings) == (own.document, own.headings)
        )
        return list(dict.fromkeys(near))

    def line(self, number: int) -> str:
        return f"[{number}] {_said(self.sentences[number - 1])}"

    def text(self, skip: int = 0) -> str:
        """Without the first `skip` passages, which the model has read already."""
        numbers, sources = itertools.count(1 + sum(len(sentences(p)) for p in self.passages[:skip])), []
        titles = [document.title for document in {passage.document for passage in self.passages}]
        for document, passages in itertools.groupby(self.passages[skip:], lambda passage: passage.document):
            file = f" ({name_of(document)})" * (document.local and titles.count(document.title) > 1)
            sources.append("\n".join([f"Source: {introduction(document)}{file}", *_lines(passages, numbers)]))
        if self.calculation and not skip:
            sources.append(f"Calculated from the table:\n[0] {self.calculation.text}")
        return "\n\n".join(sources)


def _lines(passages: Iterable[Passage], numbers: Iterator[int]) -> Iterator[str]:
    last: Passage | None = None
    for passage in passages:
        document, headings = passage.document, passage.headings
        if not last or headings != last.headings:
            own = [plain_heading(heading)[:100] for heading in headings if heading not in document.title]
            yield from [f"## {' › '.join(own[-2:])}"] * bool(own)
        if passage.kind == "row" and passage.lead_in and not (last and last.lead_in == passage.lead_in):
            header = document.text[slice(*passage.lead_in)].splitlines()
            yield from (line for line in header if line.strip("|-: "))
        if passage.kind == "code":
            yield f"[{next(numbers)}]\n```\n{passage.quote}\n```"
        else:
            marker = f"{step}. " if (step := step_of(passage)) else "- " * (passage.kind == "item")
            yield marker + " ".join(f"[{next(numbers)}] {_said(sentence)}" for sentence in sentences(passage))
        last = passage


def _said(sentence: Passage) -> str:
    return " ".join(_FOOTNOTE.sub("", sentence.quote).split())

"""From ranked passages to the stretches of text that a model reads, within a budget of tokens."""

import bisect
import itertools
import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence

from research_engine.core.records import Passage
from research_engine.inference.chat_text import estimate_tokens
from research_engine.retrieval.index import Index
from research_engine.retrieval.outline import introduction
from research_engine.retrieval.passages import context, sentences, step_of

Section = tuple[Passage, ...]

NUMBER_TOKENS = 4  # before each sentence
LIST_PASSAGES = 40  # how far the ends of a numbered list are looked for
SAMPLE_TOKENS = 160  # of one place in a source that is sampled


class _Selection:
    """The passages chosen so far, and what is left of the budget."""

    def __init__(self, budget: int) -> None:
        self.left = budget
        self.passages: dict[Passage, None] = {}
        self._paid: set[object] = set()

    def take(self, passages: Iterable[Passage], room: int) -> bool:
        """In turn, until one would overrun the room or the budget. True if all were taken."""
        for passage in (p for p in passages if p not in self.passages):
            extras = {key: cost for key, cost in _surroundings(passage) if key not in self._paid}
            cost = _cost(passage) + sum(extras.values())
            if self.passages and (cost > self.left or room <= 0):
                return False
            self.passages[passage] = None
            self._paid.update(extras)
            self.left, room = self.left - cost, room - cost
        return True


def fit_whole(passages: Iterable[Passage], budget: int) -> list[Passage] | None:
    """All of them, if they fit."""
    chosen = _Selection(budget)
    return list(chosen.passages) if chosen.take(passages, budget) else None


def first_fitting(passages: Iterable[Passage], budget: int) -> list[Passage]:
    (chosen := _Selection(budget)).take(passages, budget)
    return list(chosen.passages)


def best_fitting(sections: Iterable[Section], budget: int, skip: Collection[Passage] = ()) -> list[Passage]:
    """Each in turn, until the budget is spent. The last may be cut."""
    return first_fitting((p for section in sections for p in section if p not in skip), budget)


def section_of(hit: Passage, index: Index, tokens: int) -> Section:
    """All that is under the hit's heading. Where that is longer than `tokens`, one of its equal parts."""
    whole = index.under_the_heading_of(hit)
    start, length = whole[0].start, whole[-1].end - whole[0].start
    opening = hit.document.text[start : start + min(length, 2000)]
    parts = math.ceil(length / len(opening) * (estimate_tokens(opening) + len(opening) / 30) / tokens)

    def border(part: int) -> int:
        """Not between a list or code, and the words that lead to it."""
        at = bisect.bisect_left(whole, start + part * length / parts, key=lambda passage: passage.start)
        leads_on = 0 < at < len(whole) and (whole[at].kind == "code" or whole[at - 1].quote.endswith(":"))
        return at - leads_on

    own = bisect.bisect_left(whole, hit.start, key=lambda passage: passage.start)
    part = bisect.bisect_right(range(parts), own, key=border) - 1
    return tuple(whole[border(part) : border(part + 1)])


def by_source(ranked: Sequence[Section], leading: Iterable[Section], factor: int) -> list[Section]:
    """More of a leading source beats a stray match in another, which a small model would retell."""
    sources = {section[0].document for section in leading}
    places = {
        section: n * (1 if section[0].document in sources else factor) for n, section in enumerate(ranked)
    }
    return sorted(ranked, key=places.__getitem__)


def unbroken(sections: Iterable[Section], index: Index, tokens: int) -> Iterator[Section]:
    """A part brings what lies between it and an earlier one under its heading, so that no step is skipped."""
    parts: dict[Passage, list[Section]] = {}
    for section in sections:
        whole = index.under_the_heading_of(section[0])
        earlier = parts.setdefault(whole[0], [])
        for other in earlier:
            start, end = min(other[-1].end, section[-1].end), max(other[0].start, section[0].start)
            first, last = (bisect.bisect_left(whole, at, key=lambda p: p.start) for at in (start, end))
            if between := fit_whole(itertools.islice(whole, first, last), 2 * tokens):
                yield tuple(between)
        earlier += [section] * (context(section[0]) != section[0].document.title)  # a title joins nothing
        yield _with_whole_lists(section, whole, tokens)


def with_the_rest(sections: Iterable[Section], index: Index, tokens: int, lag: int) -> Iterator[Section]:
    """A part brings the rest of a short section, and the opening of a long one, which says what the thing is.
    That follows `lag` places behind, so that the smallest budget still goes to the best."""
    due = deque[Section]([()] * lag)
    for section in sections:
        whole = index.under_the_heading_of(section[0])
        due.append(tuple(fit_whole(whole, 2 * tokens) or section_of(whole[0], index, tokens)))
        yield from (section, due.popleft())


def _with_whole_lists(section: Section, whole: Sequence[Passage], tokens: int) -> Section:
    """Shown some steps of a procedure, a model gives them as all of it."""
    first = bisect.bisect_left(whole, section[0].start, key=lambda passage: passage.start)
    end = first + len(section)
    for steps in _numbered_lists(whole, max(0, first - LIST_PASSAGES), end + LIST_PASSAGES):
        before, after = whole[steps.start : first], whole[end : steps.stop]
        if steps.start < end and first < steps.stop and fit_whole([*before, *after], 2 * tokens):
            section, first, end = (*before, *section, *after), min(first, steps.start), max(end, steps.stop)
    return section


def _numbered_lists(whole: Sequence[Passage], start: int, end: int) -> Iterator[range]:
    """Each with the words that lead to it, and the code that follows its last step."""
    lists: list[list[int]] = []
    for at, passage in enumerate(whole[start:end], start):
        if (step := step_of(passage)) == 1:
            lists.append([at])
        elif lists and step == len(lists[-1]) + 1:
            lists[-1].append(at)
    for first, last in ((steps[0], steps[-1]) for steps in lists):
        code = itertools.takewhile(lambda passage: passage.kind == "code", whole[last + 1 : end])
        yield range(first - bool(first and whole[first].lead_in), last + 1 + len(list(code)))


def reading_on(quote: Passage, index: Index, tokens: int) -> Section:
    """A passage and what follows it in its source."""
    passages = index.passages_of(quote.document)
    at = bisect.bisect_left(passages, quote.start, key=lambda passage: passage.start)
    return tuple(first_fitting(itertools.islice(passages, at, None), tokens))


def sample(passages: Sequence[Passage], budget: int) -> list[Passage]:
    """For a summary: the opening, and from each later stretch the start of its longest section."""
    if (whole := fit_whole(passages, budget)) is not None:
        return whole
    count, chosen = max(2, budget // SAMPLE_TOKENS), _Selection(budget)
    first, length = passages[0].start, passages[-1].end - passages[0].start
    for number, group in itertools.groupby(passages, lambda p: (p.start - first) * count // length):
        stretch = list(group)
        prose = [p for p in stretch if p.kind in ("prose", "item") and len(p.quote) > 80] or stretch
        parts = [list(part) for _, part in itertools.groupby(prose, lambda p: p.headings)]
        longest = max(parts, key=lambda part: sum(len(passage.quote) for passage in part))
        chosen.take(longest if number else prose, chosen.left // (count - number) - SAMPLE_TOKENS // 2 + 1)
    return list(chosen.passages)


def _cost(passage: Passage) -> int:
    return estimate_tokens(passage.quote) + NUMBER_TOKENS * len(sentences(passage))


def _surroundings(passage: Passage) -> Iterator[tuple[object, int]]:
    """What is shown once for several passages, with its tokens."""
    document = passage.document
    yield document, estimate_tokens(introduction(document)) + NUMBER_TOKENS
    yield (document, passage.headings), estimate_tokens(" ".join(passage.headings[-2:]))
    if passage.kind == "row" and passage.lead_in:
        yield (document, passage.lead_in), estimate_tokens(document.text[slice(*passage.lead_in)])

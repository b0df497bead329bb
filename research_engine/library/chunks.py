"""Cut a document into the chunks that the library indexes."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from research_engine.core.errors import ResearchError
from research_engine.core.records import Document, Passage
from research_engine.core.settings import Settings
from research_engine.inference.chat_text import estimate_tokens
from research_engine.inference.embedders import USUAL_TOKENS, local_window
from research_engine.inference.store import ModelStore
from research_engine.retrieval.passages import context, passages, sentences, wording
from research_engine.retrieval.substance import is_reference


@dataclass(frozen=True)
class Chunk:
    start: int
    end: int
    heading: str
    text: str

    @property
    def with_heading(self) -> str:
        return f"{self.heading}: {self.text}"


def chunk_tokens(settings: Settings) -> int:
    """The limit for `chunks_of`. It loads no model and asks no server, whose chunks are cut again later."""
    if settings.embed_base_url or settings.embedder.lower() == "none":
        return settings.max_chunk_tokens
    try:
        window = local_window(ModelStore.on_disk(settings.models_dir).encoder(settings.embedder))
    except ResearchError:  # embedding fetches it, or says what is wrong
        window = USUAL_TOKENS
    return min(settings.max_chunk_tokens, window)


def chunks_of(document: Document, limit: int) -> list[Chunk]:
    """Whole passages, as many as fit, and never across a heading."""
    return merged(pieces(document, limit), limit)


def pieces(document: Document, limit: int, *, by_sentence: bool = False) -> Iterator[Chunk]:
    for passage in passages(document):
        if (whole := _chunk(passage)).text and not is_reference(passage):
            if by_sentence or not _fits(whole, limit):
                for sentence in sentences(passage):
                    yield from within(_chunk(sentence), lambda chunk: _fits(chunk, limit))
            else:
                yield whole


def merged(parts: Iterable[Chunk], limit: int, cuts: frozenset[int] = frozenset()) -> list[Chunk]:
    """`cuts` holds the starts of the parts that must begin a chunk."""
    groups: list[list[Chunk]] = []
    room = 0
    for part in parts:
        cost = estimate_tokens(part.text) + 1
        if not groups or cost > room or part.heading != groups[-1][0].heading or part.start in cuts:
            groups.append([])
            room = limit - estimate_tokens(part.heading) - 1
        groups[-1].append(part)
        room -= cost
    return [Chunk(g[0].start, g[-1].end, g[0].heading, " ".join(part.text for part in g)) for g in groups]


def within(chunk: Chunk, fits: Callable[[Chunk], bool]) -> Iterator[Chunk]:
    if fits(chunk) or len(chunk.with_heading) < 8:
        yield chunk
    else:
        for half in halves(chunk):
            yield from within(half, fits)


def halves(chunk: Chunk) -> list[Chunk]:
    """Parted near the middle. Both keep the whole's span, since a chunk's text is not a quote."""
    if len(chunk.heading) > len(chunk.text):
        return [dataclasses.replace(chunk, heading=chunk.heading[: len(chunk.heading) // 2])]
    third = len(chunk.text) // 3
    ends = (re.compile(mark).search(chunk.text, third, 2 * third) for mark in (r"[.!?]\s|。", r"\s"))
    cut = next((end.end() for end in ends if end), len(chunk.text) // 2)
    texts = (chunk.text[:cut].strip(), chunk.text[cut:].strip())
    return [dataclasses.replace(chunk, text=text) for text in texts if text]


def _chunk(passage: Passage) -> Chunk:
    text = wording(passage) if passage.kind == "row" else passage.quote
    return Chunk(passage.start, passage.end, context(passage), text)


def _fits(chunk: Chunk, limit: int) -> bool:
    """No character counts for more than a token, so a short text needs no estimate."""
    return len(chunk.with_heading) < limit or estimate_tokens(chunk.with_heading) <= limit

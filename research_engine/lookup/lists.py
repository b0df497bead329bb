"""A list in the source is given whole, in its own words, beside the sentence that answers from it."""

import itertools

from research_engine.checking.findings import quotation
from research_engine.draft import Piece
from research_engine.records import Passage
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences
from research_engine.writer import Writer

LISTED_ITEMS = 40


def whole_list(piece: Piece, index: Index, writer: Writer) -> list[Piece]:
    """The list that an answer cites an item or the opening of."""
    items = next(filter(None, (_items(quote, index) for quote in piece.cited[:2])), [])
    if len(items) < 2:
        return []
    if len(items) > LISTED_ITEMS:
        writer.notes.append(phrases(writer.language)["cut"].format(shown=LISTED_ITEMS, count=len(items)))
    findings = tuple(quotation(sentences(item)[0]) for item in items[:LISTED_ITEMS])
    return [Piece(piece.question, "answer", layout="bullets", findings=findings)]


def _items(quote: Passage, index: Index) -> list[Passage]:
    if quote.document not in index.documents or not (quote.kind == "item" or quote.quote.endswith(":")):
        return []
    for is_list, run in itertools.groupby(index.passages_of(quote.document), lambda p: p.kind == "item"):
        if is_list and (items := list(run))[-1].end > quote.start:
            return items if items[0].start <= quote.end + 10 else []
    return []

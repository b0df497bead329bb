"""A list in the source is given whole, in its own words, beside the sentence that answers from it."""

import itertools

from research_engine import thresholds
from research_engine.checking.findings import quotation
from research_engine.draft import Piece
from research_engine.gather.answers import odds_of_answering
from research_engine.intent import Kind
from research_engine.lookup.select import Pack
from research_engine.records import Finding, Passage
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences
from research_engine.threads import in_thread
from research_engine.writer import Writer

LISTED_ITEMS = 40


async def whole_list(piece: Piece, kind: Kind, index: Index, writer: Writer) -> list[Piece]:
    """The list that an answer cites. Where one item of it answers, and no list was asked for, that is all."""
    for quote in piece.cited[:2] if kind != "yesno" else ():
        if items := await in_thread(_items, quote, index):
            own = [cited for cited in piece.cited if cited.document is quote.document]
            used = sum(any(item.start <= cited.start < item.end for cited in own) for item in items)
            return _quoted(piece.question, items, writer) if kind == "list" or used != 1 else []
    return []


async def list_asked_for(pack: Pack, index: Index, writer: Writer) -> list[Piece]:
    """Where no sentence holds, the list of the best evidence, if the model takes it for the answer."""
    best = max(pack.sentences, key=lambda sentence: sentence.score, default=None)
    items = await in_thread(_items, best, index) if best and best.score >= thresholds.CONFIDENT else []
    if not (listed := _quoted(pack.question, items, writer)):
        return []
    said = Finding("; ".join(finding.text for finding in listed[0].findings), "inferred", 1)
    odds = await odds_of_answering(pack.question, [said], writer)
    return listed if (odds or 0) >= thresholds.ANSWERS else []


def _quoted(question: str, items: list[Passage], writer: Writer) -> list[Piece]:
    if len(items) < 2:
        return []
    if len(items) > LISTED_ITEMS:
        writer.notes.append(phrases(writer.language)["cut"].format(shown=LISTED_ITEMS, count=len(items)))
    findings = tuple(quotation(sentences(item)[0]) for item in items[:LISTED_ITEMS])
    return [Piece(question, "answer", layout="bullets", findings=findings)]


def _items(quote: Passage, index: Index) -> list[Passage]:
    if quote.document not in index.documents or not (quote.kind == "item" or quote.quote.endswith(":")):
        return []
    for is_list, run in itertools.groupby(index.passages_of(quote.document), lambda p: p.kind == "item"):
        if is_list and (items := list(run))[-1].end > quote.start:
            return items if items[0].start <= quote.end + 10 else []
    return []

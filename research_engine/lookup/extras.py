"""What a short answer shows beside its sentence, unchanged from the source: a command, or a whole list."""

import dataclasses
import itertools

from research_engine import thresholds
from research_engine.checking.findings import quotation
from research_engine.draft import Piece
from research_engine.gather.collector import Collector
from research_engine.records import Passage
from research_engine.rendering.phrases import phrases
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import context, sentences
from research_engine.retrieval.words import terms
from research_engine.writer import Writer

LISTED_ITEMS = 40
SEARCHED_SOURCES = 3
RANKED_EXAMPLES = 12


def best_example(piece: Piece, collector: Collector) -> tuple[Passage, list[Passage]] | None:
    """Of the code in the best sources, that whose introduction is most about the question and its answer."""
    index, wanted = collector.index, terms(f"{piece.question} {piece.text}")
    sources = list(dict.fromkeys(p.document for p in (*piece.cited, *piece.candidates)))[:SEARCHED_SOURCES]
    examples = {
        sentences(paragraph)[-1]: code
        for source in sources
        if source in index.documents
        for paragraph in index.passages_of(source)
        if paragraph.kind != "code" and (code := index.commands_after(paragraph))
    }
    texts = {s: f"{context(s)}: {s.quote} {' '.join(c.quote for c in code)}" for s, code in examples.items()}
    near = sorted(texts, key=lambda s: -len(terms(texts[s]) & wanted))[:RANKED_EXAMPLES]
    scores = dict(zip(near, collector.ranker.rank(piece.question, [texts[s] for s in near]), strict=True))
    beside = {p.headings for p in piece.cited if p.headings}

    def worth(introduction: Passage) -> float:
        return scores[introduction] + thresholds.COMMAND_BONUS * (introduction.headings in beside)

    best = max(near, key=worth, default=None)
    if best is None or worth(best) < thresholds.RELEVANCE_FLOOR:
        return None
    return dataclasses.replace(best, score=scores[best]), examples[best]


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

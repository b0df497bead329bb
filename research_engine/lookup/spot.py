"""Before the writer answers a look-up, an extractive model marks the likely answer, or finds none."""

import dataclasses

from research_engine import thresholds
from research_engine.brief import form_of
from research_engine.inference.encoders import Spotter
from research_engine.lookup.kinds import could_answer
from research_engine.lookup.select import Mark, Pack
from research_engine.records import Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.pack import neighbours, render_pack
from research_engine.retrieval.passages import context, sentences, with_context
from research_engine.retrieval.ranking import is_named
from research_engine.threads import in_thread
from research_engine.writer import Writer


async def spot(pack: Pack, spotter: Spotter | None, index: Index, writer: Writer) -> Pack:
    """The spotter knows English questions that ask for a fact. Any other goes to the writer as it is."""
    question, text = pack.question, render_pack(pack.sentences)
    english = {writer.language, detect(question), detect(text)} == {"en"}
    if pack.loose or not (spotter and pack.sentences and english):
        return pack
    if pack.kind != "fact":
        return pack if pack.kind == "list" or _spans_sources(pack) else _narrowed(pack, index, writer)
    if _spans_sources(pack) or any(sentence.kind in ("row", "code") for sentence in pack.sentences[:3]):
        # It was trained on single paragraphs of prose, so here it only offers a guess.
        found = await in_thread(spotter.spot, question, text)
        return dataclasses.replace(pack, mark=Mark(text[found.start : found.end]))
    margin, words, sentence = await in_thread(_best_mark, spotter, pack, index)
    if margin < thresholds.NO_ANSWER:
        # An explanation may be there without being one run of words. A deeper run has asked already.
        if writer.request.depth == "quick" and await form_of(question, writer, unread="fact") != "fact":
            return _narrowed(dataclasses.replace(pack, kind="why"), index, writer)
        if writer.request.files and pack.sentences[0].score >= thresholds.CONFIDENT:
            # It is lost in a contract's long sentences. The chat model must then be sure of the answer.
            return _narrowed(dataclasses.replace(pack, loose=True), index, writer)
        writer.events.emit("select", "nothing", "The evidence is on the subject but does not hold the answer")
        return dataclasses.replace(pack, mark=Mark("", margin=margin))
    mark = Mark(words, sentence, margin)
    # On a slow server, every sentence left out saves a second.
    rivals = [s for s in pack.sentences[:2] if s.score >= pack.sentences[0].score - thresholds.TIED]
    others = rivals if mark.sure and writer.scale == 1 else pack.sentences
    shown = dict.fromkeys([sentence, *neighbours(sentence, index), *others])
    return dataclasses.replace(pack, mark=mark, sentences=tuple(shown))


async def could_pass_for_an_answer(sentence: Passage, pack: Pack, spotter: Spotter | None) -> bool:
    found = await in_thread(spotter.spot, pack.question, with_context(sentence)) if spotter else None
    return found is not None and found.margin >= thresholds.NO_ANSWER


async def plain_answer_in(text: str, pack: Pack, spotter: Spotter | None) -> str:
    """The words that answer beyond doubt, if there are any."""
    if not (spotter and pack.kind in ("fact", "list", "why") and detect(text) == "en"):
        return ""
    found = await in_thread(spotter.spot, pack.question, text)
    words = text[found.start : found.end]
    return words if found.margin >= thresholds.PLAIN_ANSWER and could_answer(words, pack.question) else ""


def _narrowed(pack: Pack, index: Index, writer: Writer) -> Pack:
    best = sorted(pack.sentences, key=lambda s: -s.score)[
        : round(thresholds.NARROW_SENTENCES * writer.scale**2)
    ]
    return dataclasses.replace(pack, sentences=tuple(dict.fromkeys([*best, *neighbours(best[0], index)])))


def _spans_sources(pack: Pack) -> bool:
    mentions = " ".join([pack.question, *(sentence.quote for sentence in pack.sentences[:2])])
    others = {sentence.document for sentence in pack.sentences} - {pack.sentences[0].document}
    return len(pack.trail) > 1 or any(is_named(document, mentions) for document in others)


def _best_mark(spotter: Spotter, pack: Pack, index: Index) -> tuple[float, str, Passage]:
    """The margin, the words and their sentence, from the whole passages that the best sentences stand in."""
    scores: dict[Passage, float] = {}
    for sentence in pack.sentences:
        scores.setdefault(index.passage_around(sentence), sentence.score)
    marks = []
    for passage, score in list(scores.items())[: thresholds.SPOTTED_PASSAGES]:
        lead_in = passage.document.text[slice(*passage.lead_in)] + " " if passage.lead_in else ""
        opening = f"{context(passage)}: {lead_in}"
        text = opening + passage.quote.replace("\n", " ")
        found = spotter.spot(pack.question, text)
        holder = next(s for s in sentences(passage) if s.end - passage.start > found.start - len(opening))
        marks.append((found.margin, text[found.start : found.end], dataclasses.replace(holder, score=score)))
    marks = [m for m in marks if could_answer(m[1], pack.question) and m[0] >= thresholds.NO_ANSWER] or marks
    return max(marks, key=lambda mark: mark[0] + thresholds.RANK_WEIGHT * mark[2].score)

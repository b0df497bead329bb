"""Before the writer answers a look-up, an extractive model marks the likely answer, or finds none."""

import dataclasses

from research_engine import thresholds
from research_engine.inference.encoders import Spotter
from research_engine.records import Passage
from research_engine.retrieval.index import Index
from research_engine.retrieval.language import detect
from research_engine.retrieval.pack import neighbours, render_pack
from research_engine.retrieval.passages import context, sentences
from research_engine.retrieval.ranking import is_named
from research_engine.stages.questions import kind_of, wants_a_fact
from research_engine.stages.run import Mark, Part, Run
from research_engine.threads import in_thread


async def spot(run: Run, part: Part) -> None:
    """The spotter knows English questions that ask for a fact. Any other goes to the writer as it is."""
    spotter, question = run.models.spotter, part.question
    english = {run.language, detect(question), detect(render_pack(part.pack))} == {"en"}
    if not (spotter and part.pack and english and wants_a_fact(question)):
        return
    if _spans_sources(part) or any(sentence.kind in ("row", "code") for sentence in part.pack[:3]):
        # It was trained on single paragraphs of prose, so here it only offers a guess.
        text = render_pack(part.pack)
        found = await in_thread(spotter.spot, question, text)
        part.mark = Mark(text[found.start : found.end])
        return
    margin, text, sentence = await in_thread(_best_mark, spotter, part, run.gathered.index)
    if margin < thresholds.NO_ANSWER:
        if kind_of(question) != "lookup":  # an explanation may be there without being one run of words
            return
        part.mark = Mark("")
        run.events.emit("select", "nothing", "The evidence is on the subject but does not hold the answer")
        return
    part.mark = Mark(text, sentence, sure=margin >= thresholds.SURE_ANSWER)
    needed = [sentence, *neighbours(sentence, run.gathered.index)]
    # On a slow server, every sentence left out saves a second.
    brief = part.mark.sure and run.scale == 1 and kind_of(question) == "lookup"
    part.pack = list(dict.fromkeys([*needed, *part.pack[: 1 if brief else None]]))


def _spans_sources(part: Part) -> bool:
    mentions = " ".join([part.question, *(sentence.quote for sentence in part.pack[:2])])
    others = {sentence.document for sentence in part.pack} - {part.pack[0].document}
    return len(part.trail) > 1 or any(is_named(document, mentions) for document in others)


def _best_mark(spotter: Spotter, part: Part, index: Index) -> tuple[float, str, Passage]:
    """The margin, the words and their sentence, from the whole passages that the best sentences stand in."""
    scores: dict[Passage, float] = {}
    for sentence in part.pack:
        around = (p for p in index.passages_near(sentence) if p.start <= sentence.start < p.end)
        scores.setdefault(next(around, sentence), sentence.score)
    marks = []
    for passage, score in list(scores.items())[: thresholds.SPOTTED_PASSAGES]:
        lead_in = passage.document.text[slice(*passage.lead_in)] + " " if passage.lead_in else ""
        opening = f"{context(passage)}: {lead_in}"
        text = opening + passage.quote.replace("\n", " ")
        found = spotter.spot(part.question, text)
        holder = next(s for s in sentences(passage) if s.end - passage.start > found.start - len(opening))
        marks.append((found.margin, text[found.start : found.end], dataclasses.replace(holder, score=score)))
    return max(marks, key=lambda mark: mark[0] + thresholds.RANK_WEIGHT * mark[2].score)

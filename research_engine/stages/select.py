"""Choose the evidence for one part of the report."""

import dataclasses
import re

from research_engine import thresholds
from research_engine.records import Passage
from research_engine.retrieval.pack import fill_pack, sequel
from research_engine.retrieval.passages import with_context, wording
from research_engine.retrieval.ranking import Ranking, few_of_each
from research_engine.retrieval.words import terms
from research_engine.stages.length import section_words
from research_engine.stages.questions import is_lookup, is_other_version
from research_engine.stages.run import Part, Run
from research_engine.threads import in_thread


async def select(run: Run, part: Part, ranking: Ranking | None) -> None:
    """Fill the part's pack, best first. It stays empty when nothing read is relevant."""
    if ranking:
        part.candidates = await in_thread(
            ranking.best_sentences, linked=part.role == "answer", spread=_is_survey(run)
        )
        part.candidates = _with_trail(part.candidates, part.trail)
        if part.follows_up and not is_lookup(run.request):
            asked = run.request.question
            part.candidates = [s for s in part.candidates if not is_other_version(s.document.title, asked)]
        if part.role == "findings" and not part.about:
            part.candidates = await in_thread(_anchored, run, part.candidates)
        if part.role == "findings":
            part.candidates = _with_sequels(run, part.candidates)
    usable = _usable(run, part)
    if not usable or usable[0].score < thresholds.RELEVANCE_FLOOR:
        part.pack = []
        run.events.emit("select", "nothing", f"Nothing that was read bears on: {part.question}")
        return
    if part.role == "findings" and not run.request.words:  # the writer summarises all that it is given
        usable = [s for s in usable if s.score >= usable[0].score - thresholds.SECTION_WINDOW * run.scale]
    if _is_survey(run) and ranking and part.role == "findings":
        usable = _spread(run, usable)
    part.pack = await in_thread(fill_pack, usable, run.gathered.index, _budget(run, part))
    count, sources = len(part.pack), len({sentence.document for sentence in part.pack})
    message = f"Chose {count} sentence{'s' * (count > 1)} from {sources} source{'s' * (sources > 1)}"
    run.events.emit("select", "evidence", message, sentences=count, best=round(usable[0].score, 2))


def _is_survey(run: Run) -> bool:
    surveyed = run.gathered.surveyed
    return surveyed is not None and len(surveyed[1]) >= thresholds.SURVEY_RELEVANT


def _spread(run: Run, usable: list[Passage]) -> list[Passage]:
    """After the best sentence come the sources that no section has drawn on, a few sentences from each."""
    used = {sentence.document for part in run.gathered.parts for sentence in part.pack}
    fresh_first = usable[:1] + sorted(usable[1:], key=lambda sentence: sentence.document in used)
    return few_of_each(fresh_first, thresholds.SURVEY_SENTENCES)


def _with_trail(candidates: list[Passage], trail: list[Passage]) -> list[Passage]:
    """A later step shares few words with the question, so it takes its score from the first."""
    if len(trail) < 2:
        return candidates
    top = max(candidates[0].score, thresholds.CONFIDENT)
    lifted = [dataclasses.replace(step, score=top + (len(trail) - n) / 100) for n, step in enumerate(trail)]
    return list(dict.fromkeys([*lifted, *candidates]))


def _anchored(run: Run, candidates: list[Passage]) -> list[Passage]:
    """A model's sub-questions drift, so a sentence is also scored against the question that was asked."""
    topic = Ranking(run.request.question, run.gathered.index, run.ranker)
    on_topic, weight = {s: s.score for s in topic.scored(candidates)}, thresholds.TOPIC_WEIGHT
    sources = {s.document for s, score in on_topic.items() if score >= thresholds.CONFIDENT}
    kept = [s for s in candidates if on_topic[s] >= thresholds.TOPIC_FLOOR or s.document in sources]
    blended = [(1 - weight) * s.score + weight * on_topic[s] for s in kept]
    # What a sentence says by itself changes the order, but not whether the section has evidence.
    adjusted = [
        score + thresholds.OWN_WORDS_WEIGHT * own + min(len(terms(s.quote)), 10) * thresholds.SUBSTANCE_BONUS
        for s, score, own in zip(kept, blended, topic.on_their_own(kept), strict=True)
    ]
    shift = max(blended, default=0) - max(adjusted, default=0)
    rescored = (dataclasses.replace(s, score=score + shift) for s, score in zip(kept, adjusted, strict=True))
    return sorted(rescored, key=lambda sentence: -sentence.score)


def _with_sequels(run: Run, candidates: list[Passage]) -> list[Passage]:
    sequels = [s for best in candidates[: thresholds.SEQUELS] for s in sequel(best, run.gathered.index)]
    return list(dict.fromkeys(sorted([*candidates, *sequels], key=lambda sentence: -sentence.score)))


def _usable(run: Run, part: Part) -> list[Passage]:
    if part.role == "answer":
        return _without_lookalike_rows(part.question, part.candidates)
    # A section leaves alone what another has used, or is about to. A cell may restate a section.
    rivals = [p for p in run.gathered.parts if p is not part and p.role == part.role]
    taken = {s for p in rivals for s in ([e for f in p.published for e in f.evidence] if p.draft else p.pack)}
    item = terms(part.about or "")
    return [
        sentence
        for sentence in part.candidates
        if sentence not in taken and _states_something(sentence) and item <= terms(with_context(sentence))
    ]


def _without_lookalike_rows(question: str, candidates: list[Passage]) -> list[Passage]:
    """A row that has only some of the question's words that another has is about something else."""
    asked = terms(question)
    rows = {s: terms(wording(s)) & asked for s in candidates if s.kind == "row"}
    lesser = {row for row in rows if any(row.document is r.document and rows[row] < rows[r] for r in rows)}
    return [sentence for sentence in candidates if sentence not in lesser]


def _states_something(sentence: Passage) -> bool:
    """A report is written from statements: not from code, link text or an opening for a list."""
    text = sentence.quote
    ends = text.rstrip('"”’)]')[-1:] in ".!。！" or sentence.kind == "row" or len(text) > 60
    if re.match(r"(?:New|Changed|Added) in version", text):  # it comes along with the sentence that it dates
        return False
    return sentence.kind != "code" and ends and not text.endswith(":") and len(terms(text)) >= 3


def _budget(run: Run, part: Part) -> int:
    if part.role == "answer":
        return run.budget
    if part.cell:
        return run.budget // 3
    needed = 3 * section_words(run) if run.request.words else 0
    return min(max(run.budget * 5 // 3, needed), run.models.writer.endpoint.context // 2)

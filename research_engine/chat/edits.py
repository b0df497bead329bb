"""New versions of a report or an answer: shorter, or with more on one section. Each is verified again."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from research_engine.pipeline import gather, write
from research_engine.records import FAILED, Claim, Document, Result, Section
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.saved import cited_passage
from research_engine.stages.conclude import conclude
from research_engine.stages.ingest import ingest_named
from research_engine.stages.run import Part, Run
from research_engine.stages.synthesize import synthesize
from research_engine.stages.verify import quotation, verify
from research_engine.threads import in_thread

_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]
_SECTION = re.compile(
    rf"(?:the )?(?:(?:section|part) #?(\d{{1,3}})|({'|'.join(_ORDINALS)}|last) (?:section|part))\b"
)
_VERBS: dict[Literal["shorter", "longer"], re.Pattern[str]] = {
    "shorter": re.compile(
        r"\b(?:shorter|shorten|briefer|more concise(?:ly)?|condense|tl;?dr|too long|in brief)\b"
    ),
    "longer": re.compile(r"\b(?:expand|elaborate|longer|(?:in )?more details?|more|go on|go deeper)\b"),
}
_ONLY_ASKS = re.compile(
    r"\b(?:please|can|could|you|make|it|that|this|the|an?|bit|much|little|answer|report|version|on|about|of|in|tell|"
    r"give|say|me|be|is|now|again|even|what|does|summari[sz]e|explain|show)\b"
)


@dataclass(frozen=True)
class Edit:
    kind: Literal["shorter", "longer", "again"]
    section: int | None = None  # from 1; -1 is the last


def edit_in(message: str) -> Edit | None:
    """Only where the message asks for nothing else."""
    text, number = message.lower(), None
    if named := _SECTION.search(text):
        number = int(named[1]) if named[1] else -1 if named[2] == "last" else _ORDINALS.index(named[2]) + 1
        text = _SECTION.sub("", text)
    kind = next((kind for kind, verb in _VERBS.items() if verb.search(text)), None)
    rest = _ONLY_ASKS.sub("", _VERBS[kind].sub("", text) if kind else text)
    return Edit(kind or "again", number) if (kind or named) and not re.search(r"\w", rest) else None


def numbered_sections(result: Result) -> list[Section]:
    return [section for section in result.sections if section.role in ("answer", "findings")]


async def rewrite(run: Run, edit: Edit, earlier: Result, sections: Sequence[Section]) -> None:
    """The run has the earlier one's sources."""
    await run.size_up()
    claims = [earlier.claims[i] for section in sections for i in section.claims]
    claims = list({claim.text: claim for claim in claims if claim.verdict not in FAILED}.values())
    question, heading = (
        (sections[0].question, sections[0].heading) if len(sections) == 1 else (earlier.question, None)
    )
    kept = await in_thread(_best_half, run, question, claims) if edit.kind == "shorter" else claims
    part = Part(question, heading, private=True)
    run.gathered.parts = [part]
    await _verify_again(run, part, kept, run.gathered.numbered)
    if edit.kind == "longer":
        run.gathered.parts.append(more := Part(question, private=True))
        await ingest_named(run)
        await gather(run, more)
        await write(run, [more])
        part.findings += run.gathered.parts.pop().findings
    elif edit.kind == "shorter" and len(claims) == 1:
        await _in_fewer_words(run, part)
    await conclude(run)


def _best_half(run: Run, question: str, claims: list[Claim]) -> list[Claim]:
    """The most relevant sentences that can stand alone, in their order, up to half the words."""
    scores = run.ranker.rank(question, [claim.text for claim in claims])
    room, kept = sum(len(claim.text.split()) for claim in claims) / 2, list[int]()
    for position in sorted(range(len(claims)), key=lambda i: (leans_back(claims[i].text), -scores[i])):
        room -= len(claims[position].text.split())
        if kept and room < 0:
            break
        kept.append(position)
    return [claims[position] for position in sorted(kept)]


async def _verify_again(run: Run, part: Part, claims: Sequence[Claim], sources: Sequence[Document]) -> None:
    for claim in claims:
        evidence = [await in_thread(cited_passage, sources[c.source - 1], c) for c in claim.citations]
        if claim.verdict == "quoted":
            part.findings.append(quotation(evidence[0]))
        else:
            alone = dataclasses.replace(
                part,
                role="answer" if leans_back(claim.text) else "findings",
                pack=evidence,
                draft=[claim.text],
            )
            part.findings += await verify(run, alone, part.findings)
        part.pack += evidence
        part.draft.append(claim.text)


async def _in_fewer_words(run: Run, part: Part) -> None:
    trial = dataclasses.replace(part, role="answer")
    trial.draft = (await synthesize(run, trial, feedback="Too long. Use as few words as you can."))[:1]
    findings = await verify(run, trial, [], quote=False)
    if 0 < sum(len(f.text) for f in findings if f.published) < sum(len(f.text) for f in part.published):
        part.findings = findings

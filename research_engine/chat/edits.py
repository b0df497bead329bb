"""New versions of a report or an answer: shorter, or with more on one section. Each is verified again."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from research_engine.brief import Brief
from research_engine.checking.findings import quotation
from research_engine.conclude import conclude
from research_engine.draft import Draft, Piece
from research_engine.gather.evidence import Evidence, gather
from research_engine.inference.encoders import Ranker
from research_engine.lookup import verified, write_answer
from research_engine.lookup.select import Pack
from research_engine.records import FAILED, Claim, Finding, Result, Section
from research_engine.report.verify import verify
from research_engine.report.write import write
from research_engine.retrieval.pack import leans_back
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.saved import cited_passage
from research_engine.services import Services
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


async def rewrite(
    draft: Draft, services: Services, edit: Edit, earlier: Result, sections: Sequence[Section]
) -> None:
    """The run has the earlier one's sources. A section's question may hold their words, so it stays local."""
    collector = services.collector
    collector.confine()
    claims = [earlier.claims[i] for section in sections for i in section.claims if i not in section.code]
    claims = list({claim.text: claim for claim in claims if claim.verdict not in FAILED}.values())
    question, heading = (
        (sections[0].question, sections[0].heading) if len(sections) == 1 else (earlier.question, None)
    )
    kept = (
        await in_thread(_best_half, collector.ranker, question, claims) if edit.kind == "shorter" else claims
    )
    findings = tuple([await in_thread(_checked_again, claim, services) for claim in kept])
    piece = Piece(question, heading=heading, written=tuple(claim.text for claim in kept), findings=findings)
    draft.pieces = [piece]
    if edit.kind == "longer":
        findings += await _more(piece, services)
    elif edit.kind == "shorter" and len(claims) == 1:
        findings = await _in_fewer_words(piece, services)
    draft.pieces = [dataclasses.replace(piece, findings=findings, evidence=tuple(piece.cited))]
    await conclude(draft, services)


def _best_half(ranker: Ranker, question: str, claims: list[Claim]) -> list[Claim]:
    """The most relevant sentences that can stand alone, in their order, up to half the words."""
    scores = ranker.rank(question, [claim.text for claim in claims])
    room, kept = sum(len(claim.text.split()) for claim in claims) / 2, list[int]()
    for position in sorted(range(len(claims)), key=lambda i: (leans_back(claims[i].text), -scores[i])):
        room -= len(claims[position].text.split())
        if kept and room < 0:
            break
        kept.append(position)
    return [claims[position] for position in sorted(kept)]


def _checked_again(claim: Claim, services: Services) -> Finding:
    sources, checker = services.collector.reading.numbered, services.checker
    evidence = [cited_passage(sources[citation.source - 1], citation) for citation in claim.citations]
    if claim.verdict == "quoted":
        return quotation(evidence[0])
    return checker.infer(claim.text, evidence) or checker.check(claim.text, evidence, "report")


async def _more(piece: Piece, services: Services) -> tuple[Finding, ...]:
    brief = Brief(piece.question, "explanation")
    await services.collector.reader.read_named()
    paragraphs = (await gather(brief, services.collector, services.writer)).paragraphs
    rest = tuple(s for paragraph in paragraphs for s in sentences(paragraph) if s not in piece.cited)
    unused = Evidence(rest).for_one_section(services.writer.scale)
    if not unused:
        return ()
    written = await write(Piece(piece.question, evidence=unused), brief, services.writer)
    return (await verify(written, [piece], services)).findings


async def _in_fewer_words(piece: Piece, services: Services) -> tuple[Finding, ...]:
    pack = Pack(piece.question, sentences=tuple(piece.cited))
    written = await write_answer(pack, services, "\nUse as few words as you can.") if piece.cited else []
    shorter = [
        f for f in await verified(written[:1], pack, services) if f.published and f.verdict != "quoted"
    ]
    return tuple(shorter) if 0 < sum(len(f.text) for f in shorter) < len(piece.text) else piece.findings

"""The opening answer, written last from verified findings and verified like them, and the conclusion."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from research_engine import prompts, thresholds
from research_engine.brief import Brief
from research_engine.checking.findings import withheld
from research_engine.checking.prose import report_claims, without_connective
from research_engine.draft import Piece
from research_engine.inference.chat import Call
from research_engine.inference.encoders import Ranker
from research_engine.records import FAILED, Finding, Passage
from research_engine.report.verify import verify
from research_engine.report.write import manner
from research_engine.retrieval.outline import interleaved
from research_engine.retrieval.pack import leans_back, same_words
from research_engine.retrieval.words import overlap, terms
from research_engine.services import Services
from research_engine.threads import in_thread

LEAST_SENTENCES, MOST_SENTENCES = 2, 3
_POINTS_BACK = re.compile(r"\b(?:this|these|the given|the above)\b")
ADVICE = re.compile(
    r"\b(?:should|recommend\w*|best|prefer\w*|avoid\w*|always|never|important|careful)\b", re.I
)

Worth = dict[Finding, float]


async def frame(brief: Brief, body: Sequence[Piece], services: Services) -> list[Piece]:
    """The opening, the body and the conclusion. One section is its own answer."""
    body = whole = list(body)
    if sum(bool(piece.published) for piece in body) < 2 or brief.wish.layout != "prose":
        return body
    nearness = await in_thread(_nearness, brief.question, body, services.collector.ranker)
    worth = _worth(brief.question, body, nearness)
    advice = {
        f: points + thresholds.ADVICE_BONUS * bool(ADVICE.search(f.text)) for f, points in worth.items()
    }
    worth = advice if brief.form == "choice" else worth
    digest = _digest(body, worth, round(thresholds.DIGEST_WORDS * services.writer.scale**2))
    opening = await _written(Piece(brief.question, "summary"), brief, body, digest, [], services)
    opening = _mended(opening, [f for piece in body for f in _standing_alone(piece) if f in digest])
    if brief.form == "choice" and not ADVICE.search(opening.text):
        opening = _led_by_advice(opening, body, worth)
    opening, body = _filled_up(opening, body, worth, LEAST_SENTENCES)
    if sum(bool(piece.published) for piece in body) < 2:
        return [opening, *body]
    unsaid = {f: points + nearness[f] / 2 for f, points in advice.items() if not _is_said(f, opening)}
    side = _side_issues(whole)
    telling = [f for f in unsaid if not (side.issuperset(f.evidence) or _echoes(f, brief.question))]
    unsaid = {f: unsaid[f] for f in telling} or unsaid
    more = [f for f in sorted(unsaid, key=lambda f: -unsaid[f]) if f not in digest][:LEAST_SENTENCES]
    closing = Piece(brief.question, "conclusion")
    closing = await _written(closing, brief, whole, [*digest, *more], [opening], services)
    if not (closing := _without(closing, side)).published:
        closing = _mended(closing, [f for piece in body for f in _standing_alone(piece) if f in unsaid])
    conclusion, body = _filled_up(closing, body, unsaid, 1)
    return [opening, *body, conclusion]


def _nearness(question: str, body: Sequence[Piece], ranker: Ranker) -> Worth:
    texts = {f: _named(piece, f) for piece in body for f in piece.prose if f.verdict not in FAILED}
    return dict(zip(texts, ranker.rank(question, list(texts.values())), strict=True))


def _worth(question: str, body: Sequence[Piece], nearness: Worth) -> Worth:
    """How well each finding answers: by itself, by its paragraph, and by being that paragraph's first."""
    worth = {}
    for piece in body:
        seen = set()
        for finding in filter(nearness.__contains__, piece.prose):
            paragraph = piece.source_of(finding)
            lost = (paragraph in seen) + thresholds.ECHO_PENALTY * _echoes(finding, question)
            worth[finding] = nearness[finding] / 4 + (paragraph.score if paragraph else 0) - lost
            seen.add(paragraph)
    return worth


def _echoes(finding: Finding, question: str) -> bool:
    return len(terms(finding.text) - terms(question)) <= thresholds.ECHO_WORDS


async def _written(
    piece: Piece,
    brief: Brief,
    body: Sequence[Piece],
    findings: Sequence[Finding],
    earlier: Sequence[Piece],
    services: Services,
) -> Piece:
    """The conclusion's prompt begins as the opening's does, so the server reads little of it again."""
    writer, texts = services.writer, {f: _named(section, f) for section in body for f in section.prose}
    opens = piece.role == "summary"
    task = prompts.task("opening", brief.form if opens else "conclusion")
    most = MOST_SENTENCES if opens else LEAST_SENTENCES
    like = "explanation" if brief.form in ("changes", "summary") else brief.form
    values = {part: prompts.task(part, like) for part in ("asked", "answered")} | {"question": brief.question}

    def call(shown: Sequence[Finding]) -> Call:
        text, also = "\n".join(f"- {texts[finding]}" for finding in shown), manner(brief, writer)
        messages = prompts.messages("opening", findings=text, task=task, also=also, **values)
        return Call(messages, writer.room_for(45 * most))

    reply = await writer.write("synthesize", f"the {piece.role}", findings, call)
    cited = tuple(dict.fromkeys(quote for finding in findings for quote in finding.evidence))
    written = tuple(report_claims(reply.text, cited, finished=reply.finished)[:most])
    return await verify(dataclasses.replace(piece, evidence=cited, written=written), earlier, services)


def _mended(opening: Piece, findings: Sequence[Finding]) -> Piece:
    """The writer chose its points well, so one that failed gives way to the finding that it was made from."""
    mended: list[Finding] = []
    cited = set(opening.cited)
    for finding in opening.findings:
        mended.append(finding)
        point, fresh = terms(finding.text), [f for f in findings if cited.isdisjoint(f.evidence)]
        shares = {other: overlap(point, terms(other.text)) for other in fresh if not finding.published}
        if shares and max(shares.values()) >= thresholds.SAME_SUBJECT:
            mended.append(max(shares, key=shares.__getitem__))
            cited.update(mended[-1].evidence)
    return dataclasses.replace(opening, findings=tuple(mended))


def _side_issues(body: Sequence[Piece]) -> set[Passage]:
    """The quotes of sections that are well behind the best."""
    scored = [(max(p.score for p in piece.evidence), piece) for piece in body if piece.evidence]
    least = max((score for score, _ in scored), default=0) - thresholds.SIDE_ISSUE
    return {quote for score, piece in scored if score < least for quote in piece.cited}


def _without(closing: Piece, side: set[Passage]) -> Piece:
    """Asked for advice, a writer may take it from a side issue. The report must not end on that."""
    findings = (
        withheld(f, "it concludes with a side issue") if f.published and side.issuperset(f.evidence) else f
        for f in closing.findings
    )
    return dataclasses.replace(closing, findings=tuple(findings))


def _led_by_advice(opening: Piece, body: Sequence[Piece], worth: Worth) -> Piece:
    """A choice opens with what a source recommends, if one does."""
    advice = [f for piece in body for f in _standing_alone(piece) if f in worth and ADVICE.search(f.text)]
    if not advice:
        return opening
    rest = [f for f in opening.findings if f not in opening.published[MOST_SENTENCES - 1 :]]
    return dataclasses.replace(opening, findings=(max(advice, key=worth.__getitem__), *rest))


def _named(piece: Piece, finding: Finding) -> str:
    return f"{piece.question}: {finding.text}" if piece.cell else finding.text


def _digest(body: Sequence[Piece], worth: Worth, words: int) -> list[Finding]:
    """The best findings of each section, in their order. Shown more, a small writer mixes them up."""
    each = [sorted((f for f in piece.prose if f in worth), key=lambda f: -worth[f]) for piece in body]
    kept = []
    for finding in interleaved(each):
        if words > 0:
            kept.append(finding)
            words -= len(finding.text.split())
    return [finding for finding in worth if finding in kept]


def _filled_up(piece: Piece, body: list[Piece], worth: Worth, least: int) -> tuple[Piece, list[Piece]]:
    """The best findings move up until there are enough. A step is copied, since its place needs it."""
    while len(piece.published) < least:
        alone = [(s, f) for s in body for f in _standing_alone(s) if f in worth]
        unsaid = [(s, f) for s, f in alone if not _is_said(f, piece)]
        free = [f for s, f in unsaid if f in _movable(s)]
        if not piece.published and (piece.role == "summary" or not free):
            free = [f for _, f in unsaid]
        if not free:
            break
        piece = dataclasses.replace(piece, findings=(*piece.findings, max(free, key=worth.__getitem__)))
    said = [terms(finding.text) for finding in piece.published]

    def rest(section: Piece) -> Piece:
        gone = [f for f in _movable(section) if any(same_words(terms(f.text), words) for words in said)]
        return dataclasses.replace(section, findings=tuple(f for f in section.findings if f not in gone))

    return piece, list(map(rest, body))


def _is_said(finding: Finding, piece: Piece) -> bool:
    alike = (overlap(terms(other.text), terms(finding.text)) for other in piece.published)
    return (
        not set(finding.evidence).isdisjoint(piece.cited) or max(alike, default=0) > thresholds.SAME_SUBJECT
    )


def _standing_alone(section: Piece) -> list[Finding]:
    return [finding for finding in section.prose if section.role == "findings" and not _leans(finding)]


def _movable(section: Piece) -> list[Finding]:
    """Those that no neighbour leans on, from a section that can spare them."""
    if section.layout == "steps" or len(section.prose) < 3:
        return []
    leant_on = [one for one, following in itertools.pairwise(section.published) if _leans(following)]
    return [finding for finding in _standing_alone(section) if finding not in leant_on]


def _leans(finding: Finding) -> bool:
    text = finding.text
    return (
        finding.is_code
        or text.endswith(":")
        or leans_back(text)
        or without_connective(text) != text
        or bool(_POINTS_BACK.search(text))
    )

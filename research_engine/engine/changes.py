"""What has changed since an earlier run of the same question.

A model words a report anew each time, so claims are compared by their sources' words and not by their own.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Awaitable, Container, Iterator, Mapping, Sequence
from pathlib import Path

from research_engine.core import thresholds
from research_engine.core.addresses import is_url
from research_engine.core.errors import ServiceError, UnreadableError, UsageError
from research_engine.core.records import (
    TOLD,
    Change,
    Changes,
    Document,
    Finding,
    Passage,
    Plan,
    Quote,
    Request,
    Result,
    Source,
    Unread,
    Watched,
)
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.core.uploads import ATTACHED, UploadFolder
from research_engine.engine.earlier import Earlier
from research_engine.engine.whereabouts import is_deleted, renamed
from research_engine.flow.draft import Draft
from research_engine.flow.services import Services
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.saved import saved_documents
from research_engine.retrieval.words import overlap, same_words, terms
from research_engine.runs.folder import RunFolder
from research_engine.tables.grid import Grid, grids_of
from research_engine.tables.query import PlanError
from research_engine.tables.statement import calculate

NEAREST = 4  # passages
_AN_UPLOAD = "it was uploaded, so its new version has to be uploaded too"


class ScopeGoneError(UnreadableError):
    """The collection or library that was asked is no more, so the question cannot be asked again."""


def asked_again(
    folder: RunFolder, settings: Settings, versions: Mapping[Path, Path] | None = None
) -> Request:
    """A file keeps its place among `files`, under a new name or as one of these new `versions`."""
    if (result := folder.finished_result()) is None:
        raise UsageError("That run did not finish, so there is nothing to compare with. Resume it first.")
    request, sources = folder.started().request, {Path(source.location): source for source in result.sources}
    files = (
        (versions or {}).get(file) or (file in sources and renamed(sources[file], (), settings)) or file
        for file in request.files
    )
    return dataclasses.replace(request, files=tuple(files), earlier=str(folder.path))


async def compare(flow: Awaitable[None], earlier: RunFolder, draft: Draft, services: Services) -> None:
    """Run the flow, and then compare, even if it found nothing to read: that may be the very change."""
    failure = None
    try:
        await flow
    except (UnreadableError, ServiceError) as error:
        failure = error
    draft.changes = await _changes_since(earlier, draft, services)
    kinds = {change.kind for change in draft.changes.items}
    are_gone = "unchecked" not in kinds and (kinds or all(u.gone for u in draft.reading.unread.values()))
    if isinstance(failure, ServiceError | ScopeGoneError) or (failure and not are_gone):
        raise failure


async def _changes_since(folder: RunFolder, draft: Draft, services: Services) -> Changes:
    services.events.emit("verify", "comparing", "Comparing with the earlier run")
    earlier, started = await in_thread(folder.result), folder.started()
    claims = await in_thread(_claims_of, folder, earlier)
    known = {source.location: source for source in earlier.sources}
    files = zip(started.request.files, services.request.files, strict=False)
    successors = {str(old): str(new) for old, new in files}
    at_hand = [_Source(document) for document in draft.reading.index.documents if not document.remembered]
    sources: dict[str, _Source | Unread] = {}
    for location in dict.fromkeys(quote.location for claim in claims for quote in claim.quotes):
        # What the chat was told, and an archive, never change.
        if not location.startswith(TOLD) and ".zim#" not in location.lower():
            read = await _today(location, successors.get(location, location), known.get(location), services)
            sources[location] = _Source(read) if isinstance(read, Document) else read
            if isinstance(read, Unread) and read.gone:
                quotes = [q.quote for claim in claims for q in claim.quotes if q.location == location]
                stand_in = await in_thread(_stand_in, location, quotes, at_hand, known)
                sources[location] = stand_in or read
    found = [await in_thread(_fate, claim, sources, earlier.language, services) for claim in claims]
    items = [change for change in found if change]
    told = " ".join(change.now for change in items)
    before = await in_thread(Earlier, folder, services.settings.home)
    items += await in_thread(_new, draft.published, before, claims, told)
    open_ = (c for c, change in zip(claims, found, strict=True) if not change or change.kind == "unchecked")
    watched = [_relocated(claim, sources) for claim in open_ if not _is_restated(claim, draft.published)]
    return Changes(earlier.id, started.started, found.count(None), items, watched)


def _claims_of(folder: RunFolder, result: Result) -> list[Watched]:
    """Its own, and those that it took over from the runs before it."""
    documents, claims = saved_documents(folder), dict[str, Watched]()
    for claim in (claim for claim in result.claims if claim.published):
        quotes = [
            dataclasses.replace(Quote.of(Passage(documents[c.source - 1], c.start, c.end)), lead_in=c.lead_in)
            for c in claim.citations
        ]
        claims[claim.text] = Watched(
            claim.text, quotes, claim.calculation.plan if claim.calculation else None
        )
    if changes := result.changes:
        unchecked = (  # all that format 4 kept
            Watched(c.claim, [Quote(c.location, c.was, None, "", "", "", "")])
            for c in changes.items
            if c.kind == "unchecked" and not c.quotes_then
        )
        for watched in (*changes.watched, *unchecked):
            claims.setdefault(watched.text, watched)
    return list(claims.values())


async def _today(location: str, place: str, then: Source | None, services: Services) -> Document | Unread:
    """A source as it is now. `place` is where today's request has it."""
    reader, settings = services.collector.reader, services.settings
    if is_url(location):
        return await reader.look_again(location)
    if place == location and UploadFolder(settings.home / ATTACHED).holds(place):
        return Unread(location, _AN_UPLOAD)
    if then and place == location:
        place = str(await in_thread(renamed, then, services.request.data_dirs, settings) or place)
    if isinstance(read := await reader.look_again(place), Document):
        return read
    return dataclasses.replace(read, gone=await in_thread(is_deleted, place, then.on_disk if then else None))


def _stand_in(
    location: str, quotes: Sequence[str], at_hand: Sequence["_Source"], known: Container[str]
) -> "_Source | None":
    """For a source that is gone, the one of today's that has its words, or else a new file of its name."""
    others = [source for source in at_hand if source.location != location]  # the library may have a copy
    files = (source for source in others if not is_url(source.location) and source.location not in known)
    namesakes = (s for s in files if Path(s.location).name == Path(location).name)
    return next((source for source in others if all(map(source.says, quotes))), next(namesakes, None))


def _is_planned(claim: Watched) -> bool:
    """Whether its plan says what was calculated. All formulas have one plan, so they go by their quotes."""
    return claim.plan is not None and claim.plan.operation != "formula"


def _is_restated(claim: Watched, today: Sequence[Finding]) -> bool:
    """Then the next comparison has today's claims to go by."""
    if _is_planned(claim):
        return any(finding.calculation and finding.calculation.plan == claim.plan for finding in today)
    cited = {_plain(passage.quote) for finding in today for passage in finding.evidence}
    return all(_plain(quote.quote) in cited for quote in claim.quotes)


def _relocated(claim: Watched, sources: Mapping[str, "_Source | Unread"]) -> Watched:
    quotes = (dataclasses.replace(q, location=sources.get(q.location, q).location) for q in claim.quotes)
    return dataclasses.replace(claim, quotes=list(quotes))


class _Source:
    """As it is today. It is gone through once, however many claims cite it."""

    def __init__(self, document: Document) -> None:
        self._document, self.location = document, document.location

    def says(self, quote: str) -> bool:
        return _plain(quote) in self._text

    def nearest(self, quote: str) -> list[Passage]:
        found = (
            sentence for passage in self._index.search(quote, NEAREST) for sentence in sentences(passage)
        )
        return sorted(found, key=lambda sentence: -overlap(terms(quote), terms(sentence.quote)))[:NEAREST]

    def calculated(self, plan: Plan, rows: Sequence[str], language: str) -> Iterator[Finding]:
        """By the tables that still have one of these rows, or else by all that the plan fits."""
        wanted = set(map(_plain, rows))
        same = [g for g in self._grids if any(_plain(row.passage.quote) in wanted for row in g.rows)]
        for grid in same or self._grids:
            with contextlib.suppress(PlanError, KeyError, ValueError, IndexError):
                yield calculate(grid, plan, language)

    @functools.cached_property
    def _grids(self) -> list[Grid]:
        return list(grids_of(self._document))

    @functools.cached_property
    def _text(self) -> str:
        return _plain(self._document.text)

    @functools.cached_property
    def _index(self) -> Index:
        (index := Index()).add(self._document)
        return index


def _plain(text: str) -> str:
    return " ".join(text.split())


def _new(today: Sequence[Finding], earlier: Earlier, claims: Sequence[Watched], told: str) -> list[Change]:
    """`told` is the wording that the changed claims show already."""
    quoted = (_plain(quote.quote) for claim in claims for quote in claim.quotes)
    read = "\n".join({*map(_plain, earlier.texts), *quoted})
    passed_over = functools.cache(earlier.passed_over)
    said, items = [terms(claim.text) for claim in claims], []
    for finding in {finding.text: finding for finding in today}.values():
        fresh = [p for p in finding.evidence if _plain(p.quote) not in read and p.quote not in told]
        fresh = [passage for passage in fresh if not passed_over(passage.document)]
        if fresh and finding.text not in told and not any(same_words(terms(finding.text), s) for s in said):
            quote = Quote.of(fresh[0])
            items.append(Change("new", finding.text, quote.location, now=quote.quote, quotes_now=[quote]))
    return items


def _fate(
    claim: Watched, sources: Mapping[str, _Source | Unread], language: str, services: Services
) -> Change | None:
    """None if it stands."""
    change = functools.partial(Change, claim=claim.text, quotes_then=claim.quotes)
    cited: list[tuple[str, _Source]] = []
    unread = []
    for quote in (quote for quote in claim.quotes if quote.location in sources):
        if isinstance(source := sources[quote.location], Unread):
            unread.append((quote.quote, source))
        else:
            cited.append((quote.quote, source))
    if unread:
        was, why = max(unread, key=lambda pair: pair[1].gone)
        return change(
            "unbacked" if why.gone else "unchecked", location=why.location, was=was, reason=why.reason
        )
    # Rows may have come, though none that it cites has changed.
    if claim.plan and _is_planned(claim) and cited:
        outcomes = list(cited[0][1].calculated(claim.plan, [words for words, _ in cited], language))
        if any(outcome.text == claim.text for outcome in outcomes):
            return None
        if outcomes:
            rows = list(map(Quote.of, outcomes[0].evidence))
            return change("changed", location=cited[0][1].location, now=outcomes[0].text, quotes_now=rows)
    lost = [at for at, (words, source) in enumerate(cited) if not source.says(words)]
    if not lost:
        return None
    nearby = [source.nearest(words) for words, source in cited]
    evidence = [passage for passages in nearby for passage in passages]
    verdict = services.checker.check(claim.text, evidence) if evidence else None
    if verdict and verdict.verdict in ("supported", "quoted", "inferred"):
        return None
    (was, source), nearest = cited[lost[0]], nearby[lost[0]]
    if nearest and overlap(terms(was), terms(nearest[0].quote)) >= thresholds.SAME_POINT:
        now = Quote.of(nearest[0])
        return change("changed", location=source.location, was=was, now=now.quote, quotes_now=[now])
    return change("unbacked", location=source.location, was=was, reason="the source no longer says it")

"""What has changed since an earlier run of the same question.

A model words a report anew each time, so claims are compared by their sources' words and not by their own.
"""

import dataclasses
import functools
from collections.abc import Sequence

from research_engine.core import thresholds
from research_engine.core.addresses import is_url
from research_engine.core.errors import UsageError
from research_engine.core.records import (
    TOLD,
    Change,
    Changes,
    Claim,
    Document,
    Finding,
    Passage,
    Request,
    Result,
    Unread,
)
from research_engine.core.threads import in_thread
from research_engine.flow.draft import Draft
from research_engine.flow.services import Services
from research_engine.library.absence import was_deleted
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import sentences
from research_engine.retrieval.words import overlap, same_words, terms
from research_engine.runs.folder import RunFolder

# How the fetcher's reasons begin for a page that is no more. An `Unread` keeps nothing else of its error.
_NO_PAGE = ("HTTP 404", "HTTP 410", "the site says that there is no such page")
NEAREST = 4  # passages


def asked_again(folder: RunFolder) -> Request:
    if folder.finished_result() is None:
        raise UsageError("That run did not finish, so there is nothing to compare with. Resume it first.")
    return dataclasses.replace(folder.started().request, earlier=str(folder.path))


async def changes_since(folder: RunFolder, draft: Draft, services: Services) -> Changes:
    services.events.emit("verify", "comparing", "Comparing with the earlier run")
    earlier = await in_thread(folder.result)
    sources: dict[int, _Source | Unread] = {}
    for source in earlier.cited_sources:
        # What the chat was told, and an archive, never change.
        if not source.location.startswith(TOLD) and ".zim#" not in source.location.lower():
            read = await services.collector.reader.look_again(source.location)
            sources[source.id] = _Source(read) if isinstance(read, Document) else read
    locations = {source.id: source.location for source in earlier.sources}
    today = [finding for finding in draft.findings if finding.published]
    claims = {claim.text: claim for claim in earlier.claims if claim.published}.values()
    found = [await in_thread(_fate, claim, sources, locations, today, services) for claim in claims]
    items = [change for change in found if change]
    items += await in_thread(_new, today, folder, earlier, " ".join(change.now for change in items))
    return Changes(earlier.id, folder.started().started, found.count(None), items)


class _Source:
    """As it is today. It is gone through once, however many claims cite it."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def says(self, quote: str) -> bool:
        return _plain(quote) in self._text

    def nearest(self, quote: str) -> list[Passage]:
        found = (
            sentence for passage in self._index.search(quote, NEAREST) for sentence in sentences(passage)
        )
        return sorted(found, key=lambda sentence: -overlap(terms(quote), terms(sentence.quote)))[:NEAREST]

    @functools.cached_property
    def _text(self) -> str:
        return _plain(self._document.text)

    @functools.cached_property
    def _index(self) -> Index:
        (index := Index()).add(self._document)
        return index


def _plain(text: str) -> str:
    return " ".join(text.split())


def _new(today: Sequence[Finding], folder: RunFolder, earlier: Result, told: str) -> list[Change]:
    """`told` is the wording that the changed claims show already."""
    read = "\n".join(_plain(folder.source_text(source)) for source in earlier.sources)
    said, items = [terms(claim.text) for claim in earlier.claims if claim.published], []
    for finding in {finding.text: finding for finding in today}.values():
        fresh = [p for p in finding.evidence if _plain(p.quote) not in read and p.quote not in told]
        if fresh and finding.text not in told and not any(same_words(terms(finding.text), s) for s in said):
            items.append(Change("new", finding.text, fresh[0].document.location, now=fresh[0].quote))
    return items


def _fate(
    claim: Claim,
    sources: dict[int, _Source | Unread],
    locations: dict[int, str],
    today: Sequence[Finding],
    services: Services,
) -> Change | None:
    """None if it stands."""
    if claim.calculation:  # rows may have come, though none that it cites changed
        for finding in today:
            if finding.calculation and finding.calculation.plan == claim.calculation.plan:
                changed = Change(
                    "changed", claim.text, locations[claim.citations[0].source], now=finding.text
                )
                return None if finding.text == claim.text else changed
    cited: list[tuple[str, str, _Source]] = []
    for citation in (citation for citation in claim.citations if citation.source in sources):
        source, location = sources[citation.source], locations[citation.source]
        if isinstance(source, Unread):
            gone = source.reason.startswith(_NO_PAGE) if is_url(location) else was_deleted(location)
            return Change(
                "unbacked" if gone else "unchecked",
                claim.text,
                location,
                citation.quote,
                reason=source.reason,
            )
        cited.append((location, citation.quote, source))
    lost = [at for at, (_, quote, source) in enumerate(cited) if not source.says(quote)]
    if not lost:
        return None
    nearby = [source.nearest(quote) for _, quote, source in cited]
    evidence = [passage for passages in nearby for passage in passages]
    verdict = services.checker.check(claim.text, evidence) if evidence else None
    if verdict and verdict.verdict in ("supported", "quoted", "inferred"):
        return None
    (location, was, _), nearest = cited[lost[0]], nearby[lost[0]]
    if nearest and overlap(terms(was), terms(nearest[0].quote)) >= thresholds.SAME_POINT:
        return Change("changed", claim.text, location, was, nearest[0].quote)
    return Change("unbacked", claim.text, location, was, reason="the source no longer says it")

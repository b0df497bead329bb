"""The report as Markdown. Text from users, pages and models is escaped, so it stays text."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote

from research_engine.records import Citation, Claim, Result, Source
from research_engine.reports.phrases import MEANING, OPENINGS, OUTSIDE, spoken
from research_engine.sources.addresses import is_url, site_of
from research_engine.sources.readers.text import one_line

_SPECIAL = re.compile(r"[\\`*\[\]|]|<(?=\S)|(?<![^\W_])_|_(?![^\W_])|~(?=~)|&(?=#?\w+;)|^[#>]|^[+-](?= |-|$)")
_UNREAD_LISTED = 10


def escape(text: str) -> str:
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))


def render(result: Result) -> str:
    published = [claim for claim in result.claims if claim.published]
    cited = {citation.source for claim in published for citation in claim.citations}
    blocks = [
        f"# {escape(result.question)}",
        " ".join(
            [OPENINGS.get(result.status, ""), escape(result.error or ""), *map(_sentence, published)]
        ).strip(),
        _section("Evidence", [_evidence(claim, result) for claim in published if claim.citations], "\n\n"),
        _section("What was tried", list(_attempts(result)) if result.status != "answered" else []),
        _section("Sources", [_source(source) for source in result.sources if source.id in cited]),
        _section("Verification", list(_footer(result))),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(heading: str, lines: list[str], between: str = "\n") -> str:
    return f"## {heading}\n\n{between.join(lines)}" if lines else ""


def _sentence(claim: Claim) -> str:
    text = escape(spoken(claim))
    numbers = "".join(f"[{number}]" for number in sorted({citation.source for citation in claim.citations}))
    mark = "" if claim.verdict in ("supported", "quoted") else f"*({claim.verdict})*"
    return " ".join(filter(None, (text, numbers, mark)))


def _evidence(claim: Claim, result: Result) -> str:
    words = claim.text.split()
    opening = escape(" ".join(words[:10])) + " …" * (len(words) > 10)
    quotes = (_quote(citation, result.sources[citation.source - 1]) for citation in claim.citations)
    return "\n\n".join([f"**{claim.verdict.capitalize()}:** {opening}", *quotes])


def _quote(citation: Citation, source: Source) -> str:
    heading = citation.context.removeprefix(source.title).strip(" ›")
    place = [
        site_of(source.location) or source.title,
        source.date,
        heading,
        citation.page and f"page {citation.page}",
    ]
    lead_in = f"{escape(citation.lead_in)} … " if citation.lead_in else ""
    where = escape(", ".join(map(str, filter(None, place))))
    return f"> {lead_in}{escape(citation.quote)}\n> — [{source.id}] {where}"


def _source(source: Source) -> str:
    details = [escape(source.title), source.date and escape(source.date), _location(source.location)]
    return f"{source.id}. {', '.join(filter(None, details))}"


def _location(location: str) -> str:
    return f"<{quote(location, safe=':/?&=%#@+,;~()!$*')}>" if is_url(location) else escape(location)


def _attempts(result: Result) -> Iterator[str]:
    yield from (f"- Searched for: {escape(query)}" for query in result.queries)
    yield from (f"- Read: {escape(s.title)}, {_location(s.location)}" for s in result.sources)
    if result.status == "not_found" and not (result.sources or result.unread):
        yield "- The search gave no results. Try other words, or name a source with --url or --file."


def _footer(result: Result) -> Iterator[str]:
    verdicts = Counter(claim.verdict for claim in result.claims if claim.published)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()) or "none published"
    yield f"- Claims: {counts}; {len(result.claims) - verdicts.total()} removed."
    yield f"- Sources: {len(result.sources)} read, {len(result.unread)} could not be read."
    for unread in result.unread[:_UNREAD_LISTED]:
        yield f"  - {_location(unread.location)}: {escape(unread.reason)}"
    if len(result.unread) > _UNREAD_LISTED:
        yield "  - The others are in result.json."
    yield from (f"- {escape(note)}" for note in result.notes)
    if verdicts["supported"]:
        yield f"- {MEANING}"
    if verdicts["inferred"] or verdicts["unchecked"]:
        yield f"- {OUTSIDE}"

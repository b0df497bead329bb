"""The report as Markdown. Text from users, pages and models is escaped, so it stays text."""

import itertools
import math
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import quote

from research_engine.core.addresses import is_url, site_of
from research_engine.core.records import Change, Citation, Claim, Result, Role, Section, Source, Table
from research_engine.core.uploads import is_upload
from research_engine.readers.text import one_line
from research_engine.rendering.changes import listed
from research_engine.rendering.names import by_file_names
from research_engine.rendering.phrases import caveats, empty_cells, heading_of, in_its_cell, phrases, spoken
from research_engine.retrieval.words import CODE_SPAN

_SPECIAL = re.compile(r"[\\`*\[\]|]|<(?=\S)|(?<![^\W_])_|_(?![^\W_])|~(?=~)|&(?=#?\w+;)|^[#>]|^[+-](?= |-|$)")
_UNREAD_LISTED = 10
_ROWS_QUOTED = 2
_OPENING_WORDS = 8
_PARAGRAPH_SENTENCES = 6


def escape(text: str) -> str:
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", one_line(text)))


def as_written(claim: Claim, cell: tuple[str, str] | None = None) -> str:
    """A claim, escaped but for its own code spans."""
    if claim.verdict == "quoted":
        return escape(spoken(claim))
    parts = CODE_SPAN.split(one_line(in_its_cell(claim, cell) if cell else spoken(claim)))
    spans = (span.replace("|", "\\|") if cell else span for span in parts[1::2])
    # Escaping would take out a control character, so the place of each span is held by a backtick.
    first, *rest = escape("`".join(part.replace("`", "'") for part in parts[::2])).split("\\`")
    return first + "".join(f"`{span}`{text}" for span, text in zip(spans, rest, strict=True))


def render(result: Result) -> str:
    blocks = named_blocks(by_file_names(result, is_upload), lambda _, claim, text: _cited(claim, text))
    return "\n\n".join(block for _, block in blocks) + "\n"


def named_blocks(
    result: Result,
    sentence: Callable[[int, Claim, str], str],
    change: Callable[[int, str], str] = lambda _, text: text,
) -> list[tuple[str, str]]:
    """The report's parts in order. `sentence` writes a claim and `change` an earlier run's, by position."""
    return [(name, block) for name, block in _Report(result, sentence, change).blocks() if block]


class _Report:
    def __init__(
        self, result: Result, sentence: Callable[[int, Claim, str], str], change: Callable[[int, str], str]
    ) -> None:
        self.result, self._sentence, self._change = result, sentence, change
        self.words = phrases(result.language)
        self.published = [claim for claim in result.claims if claim.published]

    def blocks(self) -> Iterator[tuple[str, str]]:
        result = self.result
        yield "title", f"# {escape(result.question)}"
        yield "answer", "\n\n".join(filter(None, self._answer()))
        yield self._section("summary", [self._prose("summary")])
        if result.table and not any(section.table for section in result.sections):
            yield self._section("comparison", self._table(result.table))
        yield "findings", "\n\n".join(self._findings())
        yield self._section("disagreements", self._disagreements())
        yield self._section("gaps", self._gaps())
        yield self._section("conclusion", [self._prose("conclusion")])
        yield self._section("changes", self._changes(), "\n\n")
        yield self._section("closest", (self._quoted([c], set()) for c in result.closest), "\n\n")
        yield self._section("evidence", self._evidence(), "\n\n")
        yield self._section("tried", self._attempts())
        yield self._section("sources", self._sources())
        yield self._section("verification", self._footer())

    def _section(self, name: str, lines: Iterable[str], between: str = "\n") -> tuple[str, str]:
        body = between.join(lines)
        return name, f"## {self.words[name]}\n\n{body}" if body else ""

    def _answer(self) -> Iterator[str]:
        result, (before, after) = self.result, caveats(self.result)
        blocks = [b for section in result.sections if section.role == "answer" for b in self._body(section)]
        yield " ".join(filter(None, [before, escape(result.error or "")]))
        yield from blocks
        yield escape(after)

    def _calculation(self, claim: Claim) -> Iterator[str]:
        """Its arithmetic, and the rows that it used, each with its place in the source."""
        if calculation := claim.calculation:
            yield self.words["working"].format(working=escape(calculation.working)) * bool(
                calculation.working
            )
            places = [c.place or self._page(c) for c in claim.citations]
            placed = [self.words["place"]] * any(places)
            rows = [
                [*cells, *[place] * len(placed)]
                for cells, place in zip(calculation.shown, places, strict=True)
            ]
            header = ["" if name == "column 1" else name for name in (*calculation.header, *placed)]
            yield "\n".join(
                [
                    _row(map(escape, header)),
                    _row(["---"] * len(header)),
                    *(_row(map(escape, r)) for r in rows),
                ]
            )
            if len(rows) < calculation.matched:
                yield self.words["sample"].format(shown=len(rows), matched=f"{calculation.matched:,}")

    def _page(self, citation: Citation) -> str:
        return self.words["page"].format(number=citation.page) if citation.page else ""

    def _prose(self, role: Role) -> str:
        return self._paragraph(
            i for section in self.result.sections if section.role == role for i in section.claims
        )

    def _paragraph(self, claims: Iterable[int], cell: tuple[str, str] | None = None) -> str:
        known = self.result.claims
        return " ".join(self._sentence(i, known[i], as_written(known[i], cell)) for i in claims)

    def _findings(self) -> Iterator[str]:
        for section in self.result.sections:
            if section.role == "findings":
                if section.heading:
                    yield f"## {escape(section.heading)}"
                yield from self._body(section)

    def _body(self, section: Section) -> Iterator[str]:
        if section.table:
            yield "\n".join(self._table(section.table))
            yield from filter(
                None, (b for i in section.claims for b in self._calculation(self.result.claims[i]))
            )
            return
        if section.layout == "prose":
            for is_code, run in itertools.groupby(section.claims, section.code.__contains__):
                claims = list(run)
                if is_code:
                    yield from map(self._code, claims)
                    continue
                size = math.ceil(len(claims) / math.ceil(len(claims) / _PARAGRAPH_SENTENCES))
                yield from (
                    self._paragraph(claims[first : first + size]) for first in range(0, len(claims), size)
                )
                for position in claims:
                    yield from filter(None, self._calculation(self.result.claims[position]))
            return
        lines, marker, steps, in_code = list[str](), "", itertools.count(1), False
        for position in section.claims:
            if position in section.code:
                lines.append(textwrap.indent(f"\n{self._code(position)}\n", " " * len(marker)))
            elif lines and position in section.runs_on and in_code:
                lines.append(" " * len(marker) + self._paragraph([position]))
            elif lines and position in section.runs_on:
                lines[-1] += f" {self._paragraph([position])}"
            else:
                marker = f"{next(steps)}. " if section.layout == "steps" else "- "
                lines.append(marker + self._paragraph([position]))
            in_code = position in section.code
        yield "\n".join(lines).rstrip()
        for position in section.claims:
            yield from filter(None, self._calculation(self.result.claims[position]))

    def _code(self, position: int) -> str:
        """The fence is longer than any run of backticks within, so the code cannot close it."""
        code = textwrap.dedent(self.result.claims[position].citations[0].quote)
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
        return f"{fence}\n{code}\n{fence}"

    def _table(self, table: Table) -> Iterator[str]:
        yield _row(["", *(escape(name.replace("`", "")) for name in table.criteria)])
        yield _row(["---"] * (len(table.criteria) + 1))
        empty = empty_cells(table, self.result.language)
        for top, (item, cells) in enumerate(zip(table.items, table.cells, strict=True)):
            texts = (
                empty[top, left] if i is None else self._paragraph([i], (item, table.criteria[left]))
                for left, i in enumerate(cells)
            )
            yield _row([f"**{escape(item.replace('`', ''))}**", *texts])

    def _evidence(self) -> Iterator[str]:
        """Each set of quotes once, under the opening words of every sentence that rests on it."""
        backed: dict[tuple[Citation, ...], list[str]] = {}
        for claim in self.published:
            quotes = claim.citations[: _ROWS_QUOTED if claim.calculation else None]  # its table has them all
            opening = escape(_opening(claim.text.replace("`", "")))
            backed.setdefault(tuple(quotes), []).append(f"**{claim.verdict.capitalize()}:** {opening}")
        printed: set[str] = set()
        for citations, openings in backed.items():
            if citations:
                yield "\\\n".join(dict.fromkeys(openings))
            in_order = sorted(citations, key=lambda citation: (citation.source, citation.start))
            for _, together in itertools.groupby(in_order, lambda c: c if _as_table(c) else self._place(c)):
                yield self._quoted(list(together), printed)

    def _quoted(self, citations: Sequence[Citation], printed: set[str]) -> str:
        """Quotes from one place. A long one that is `printed` already is only begun."""
        texts = dict.fromkeys(text for c in citations for text in (c.lead_in, c.quote) if text)
        said = (
            f"{escape(_opening(text))} *({self.words['above']})*"
            if text in printed and len(text.split()) > 2 * _OPENING_WORDS
            else escape(text)
            for text in texts
        )
        lines = [*(_as_table(citations[0]) or [" … ".join(said)]), f"— {self._place(citations[0])}"]
        printed.update(texts)
        return "\n".join(f"> {line}".rstrip() for line in lines)

    def _place(self, citation: Citation) -> str:
        source = self.result.sources[citation.source - 1]
        heading = heading_of(citation, source)
        heading = "" if citation.place.startswith(f"sheet {heading},") else heading
        place = [
            site_of(source.location) or source.title,
            self._date(source),
            heading,
            citation.place or self._page(citation),
        ]
        return f"[{source.id}] {escape(', '.join(filter(None, dict.fromkeys(place))))}"

    def _date(self, source: Source) -> str:
        undated = self.words["undated"] if is_url(source.location) else ""
        if source.remembered:
            return ", ".join(
                filter(None, [source.date, self.words["remembered"].format(date=source.remembered)])
            )
        return source.date or undated

    def _disagreements(self) -> Iterator[str]:
        if self.result.disagreements:
            yield _row([self.words["sides"]])
            yield _row(["---", "---"])
        for disagreement in self.result.disagreements:
            yield _row(f"“{_quote(side)}” {self._place(side)}" for side in disagreement.citations)

    def _gaps(self) -> Iterator[str]:
        if self.result.status == "answered" and self.result.gaps:
            yield f"{self.words['gaps_lead']}\n"
            yield from (f"- {escape(gap)}" for gap in self.result.gaps)

    def _changes(self) -> Iterator[str]:
        if not (changes := self.result.changes):
            return
        is_whole = self.result.is_finished and not self.result.search_error
        opening = self.words["changes_none" if is_whole and not changes.items else "changes_since"]
        yield opening.format(date=changes.since[:10], count=changes.unchanged)
        today = {claim.text: at for at, claim in enumerate(self.result.claims) if claim.published}

        def claim(position: int, item: Change) -> str:
            if item.kind == "new" and item.claim in today:
                return self._paragraph([today[item.claim]])
            return self._change(position, escape(item.claim))

        for heading, items in listed(changes, self.words, claim, escape, _location):
            yield from (f"### {heading}", items)

    def _attempts(self) -> Iterator[str]:
        result = self.result
        if result.status != "answered":
            yield from ("- " + self.words["searched"].format(query=escape(query)) for query in result.queries)
            for source in result.sources:
                named = dict.fromkeys([escape(source.title), _location(source.location)])
                yield "- " + self.words["read"].format(source=", ".join(named))
            if result.status == "not_found" and not (result.sources or result.unread):
                yield "- " + (escape(result.ruled_out) if result.ruled_out else self.words["no_results"])

    def _sources(self) -> Iterator[str]:
        for source in self.result.cited_sources:
            authors = "; ".join(source.authors[:3]) + " et al." * (len(source.authors) > 3)
            when = (
                str(source.year)
                if source.venue and source.year
                else self._date(source) or str(source.year or "")
            )
            details = map(
                escape,
                [
                    source.title,
                    authors,
                    source.venue.name if source.venue else "",
                    when,
                    f"doi:{source.doi}" * bool(source.doi),
                ],
            )
            parts = dict.fromkeys([*details, _location(source.location)])
            yield f"{source.id}. {', '.join(filter(None, parts))}"

    def _footer(self) -> Iterator[str]:
        result, words = self.result, self.words
        verdicts = Counter(claim.verdict for claim in self.published)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()) or words["none"]
        yield "- " + words["claims"].format(counts=counts, removed=len(result.claims) - verdicts.total())
        yield "- " + words["read_count"].format(read=len(result.sources), unread=len(result.unread))
        for unread in result.unread[:_UNREAD_LISTED]:
            yield f"  - {_location(unread.location)}: {escape(unread.reason)}"
        if len(result.unread) > _UNREAD_LISTED:
            yield "  - … (result.json)"
        if result.survey:
            yield "- " + words["survey"].format(**vars(result.survey))
        if result.evaluation and result.evaluation.overall is not None:
            scores = {
                "overall": f"{result.evaluation.overall:.1f}",
                "grounding": result.audit.grounding_score,
            }
            yield "- " + words["scores"].format(**scores)
        yield from (f"- {escape(note)}" for note in result.notes)
        if verdicts["supported"]:
            yield f"- {words['meaning']}"
        if any(claim.calculation for claim in self.published):
            yield f"- {words['computed']}"
        if any(claim.verdict == "inferred" and not claim.calculation for claim in self.published):
            yield f"- {words['inferred']}"
        if verdicts["unchecked"]:
            yield f"- {words['outside']}"


def _cited(claim: Claim, text: str) -> str:
    numbers = "".join(f"[{number}]" for number in sorted({citation.source for citation in claim.citations}))
    mark = "" if claim.verdict in ("supported", "quoted") else f"*({claim.verdict})*"
    return " ".join(filter(None, (text, numbers, mark)))


def _opening(text: str) -> str:
    words = text.split()
    return " ".join(words[:_OPENING_WORDS]) + " …" * (len(words) > _OPENING_WORDS)


def _quote(citation: Citation) -> str:
    return " … ".join(escape(text) for text in (citation.lead_in, citation.quote) if text)


def _as_table(citation: Citation) -> list[str]:
    """The lines of a quoted row under its header; none for any other quote."""
    header, row = _cells(citation.lead_in.partition("\n")[0]), _cells(citation.quote)
    if not (row and len(row) == len(header)):
        return []
    return [_row(map(escape, header)), _row(["---"] * len(row)), _row(map(escape, row)), ""]


def _cells(line: str) -> list[str]:
    is_row = line.startswith("|") and line.endswith("|") and "\n" not in line
    return [cell.replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]] if is_row else []


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _location(location: str) -> str:
    return f"<{quote(location, safe=':/?&=%#@+,;~()!$*')}>" if is_url(location) else escape(location)

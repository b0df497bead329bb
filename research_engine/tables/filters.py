"""The conditions that a question puts on a table of records. Left to itself, a small model invents more."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from research_engine.checking.quantities import MONTHS, dates
from research_engine.records import Condition
from research_engine.retrieval.words import STOP_WORDS, names, stem, terms, tokens
from research_engine.tables.grid import Grid
from research_engine.tables.linking import PLAIN, likeness, years_in
from research_engine.tables.query import PlanError
from research_engine.tables.values import readings

CATEGORY_WORDS = 150
_EXCLUDES = frozenset(["not", "except", "excluding", "without", "outside", "besides"])
_FROM_WHEN = {"before": "<", "after": ">", "since": ">=", "from": ">=", "between": ">=", "until": "<="}
_MONTH_NAMES = re.compile(rf"\b(?:{'|'.join(name for name in MONTHS if name != 'May')})\b", re.I)


@dataclass(frozen=True)
class Mention:
    """A word that some cells of a column hold. It may be meant as a condition, or be there by chance."""

    column: str
    word: str
    example: str
    rows: int


def _texts(grid: Grid) -> Iterator[tuple[str, Counter[str]]]:
    for column, kind in enumerate(grid.kinds):
        if kind == "text":
            yield grid.columns[column], Counter(row.cells[column] for row in grid.rows if not row.is_total)


def _holding(asked: frozenset[str], counts: Counter[str]) -> dict[str, frozenset[str]]:
    """Stemming every cell of a large table would be slow, so a plain search goes first."""
    starts = re.compile("|".join(re.escape(term[: max(3, len(term) - 1)]) for term in asked) or "$^")
    return {cell: terms(cell) for cell in counts if not cell.isascii() or starts.search(cell.lower())}


def spelled_values(grid: Grid, question: str) -> list[Condition]:
    """Cells that the question gives in full, the longest first and each for words of its own."""
    words = [stem(token) for token in tokens(question)]
    asked, said, found = frozenset(words), f" {' '.join(words)} ", list[tuple[int, int, Condition]]()
    holding = [(name, counts, _holding(terms(question), counts)) for name, counts in _texts(grid)]
    # "Aske-Brill" is the firm of that name, where a cell has it, and not the town of Brill.
    whole = [
        name
        for name in map(terms, names(question))
        if any(name <= held for *_, cells in holding for held in cells.values())
    ]
    for name, counts, cells in holding:
        for cell in (cell for cell, held in cells.items() if not any(held < longer for longer in whole)):
            own = [stem(token) for token in tokens(cell)]
            plain = not terms(cell) - PLAIN - terms(f"total {name}")
            at = said.find(f" {' '.join(own)} ")
            if not plain and asked.issuperset(own) and (at >= 0 or len(terms(cell)) > 1):
                test = (
                    "!="
                    if at > 0 and _EXCLUDES & set(tokens(question)[: said.count(" ", 0, at)][-3:])
                    else "="
                )
                found.append((len(own), counts[cell], Condition(name, test, cell)))
    kept: list[Condition] = []
    for *_, condition in sorted(found, key=lambda entry: (-entry[0], -entry[1])):
        if not any(terms(condition.value) <= terms(other.value) for other in kept):
            kept.append(condition)
    return sorted(kept, key=lambda condition: said.find(f" {stem(tokens(condition.value)[0])} "))


def mentions(grid: Grid, words: frozenset[str]) -> dict[str, Mention]:
    """For each of these stems, the column in which most rows hold it."""
    found: dict[str, Mention] = {}
    for name, counts in _texts(grid):
        cells = _holding(words, counts)
        for word in words:
            own = [cell for cell, held in cells.items() if word in held]
            if (rows := sum(counts[cell] for cell in own)) > (found[word].rows if word in found else 0):
                example = max(own, key=counts.__getitem__)
                spelled = next(token for token in tokens(example) if stem(token) == word)
                found[word] = Mention(name, spelled, example[:80], rows)
    return found


def category_words(grid: Grid) -> list[str]:
    """Words that sort rows into kinds, which a question may call something else."""
    rows: Counter[str] = Counter()
    for _, counts in _texts(grid):
        for cell, count in counts.most_common(CATEGORY_WORDS):
            rows.update(
                {t: count for t in tokens(cell) if t.isalpha() and len(t) > 3 and t not in STOP_WORDS}
            )
    return [
        word
        for word, count in rows.most_common(CATEGORY_WORDS)
        if len(grid.rows) / 30 <= count < len(grid.rows)
    ]


def periods(grid: Grid, question: str) -> list[Condition]:
    """On the column of dates that it names, or else the first."""
    question = _MONTH_NAMES.sub(
        lambda month: month[0].capitalize(), re.sub(r"\bmay (?=\d)", "May ", question)
    )
    dated = [name for name, kind in zip(grid.columns, grid.kinds, strict=True) if kind == "date"]
    if not dated:
        return []
    name, years = max(dated, key=lambda name: likeness(name, terms(question))), years_in(question)
    spans = {}
    for date in dates(f"- {question}".replace("in May", "in 0 May") if not years else f"- {question}"):
        year = date.year or (years[-1] if years else _only_year(grid, name, date.month))
        spans[date.text.removeprefix("0 ")] = f"{year}-{date.month:02}" + (
            f"-{date.day:02}" if date.day else ""
        )
    spans = spans or {str(year): str(year) for year in years}
    tests = [
        next((_FROM_WHEN[w] for w in tokens(question.partition(text)[0])[-1:] if w in _FROM_WHEN), "=")
        for text in spans
    ]
    if tests in ([">=", "="], [">="]) and (tests[1:] or f"from {next(iter(spans))}" in question):
        tests = [">=", "<="] if tests[1:] else ["="]
    return [Condition(name, test, value) for test, value in zip(tests, spans.values(), strict=True)]


def _only_year(grid: Grid, name: str, month: int) -> str:
    known = readings({row.cells[grid.columns.index(name)] for row in grid.rows})[0].values()
    years = {date[:4] for date in known if int(date[5:7]) == month} or {date[:4] for date in known}
    if len(years) != 1:
        raise PlanError(f"The column “{name}” has that month in several years. Say which year.")
    return years.pop()

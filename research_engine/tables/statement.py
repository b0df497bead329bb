"""A plan's outcome as a claim in our own fixed words, with its arithmetic and the rows that it rests on."""

import dataclasses
import re
from collections.abc import Sequence

from research_engine.core.records import Calculation, Condition, Finding, Plan, Verdict
from research_engine.rendering.phrases import phrases
from research_engine.tables.grid import Grid, Row
from research_engine.tables.operands import YEAR
from research_engine.tables.query import Cell, PlanError, aggregate, dates_in, figures, ranked, selected

CITED_ROWS = 48  # past these, the filter and a sample are shown
SAMPLE_ROWS = 12
LISTED_ROWS = 200
LABEL_WORDS = 12  # a longer cell describes its row, and does not name it
NAMED_WORDS = 36  # of a list, in its sentence
SHOWN_COLUMNS = 7
FEW = 6  # figures or rows that a sentence spells out


def calculate(grid: Grid, plan: Plan, language: str) -> Finding:
    statement = _Statement(grid, plan, phrases(language))
    text = statement.text() + statement.left_out()
    rows, most = statement.used, LISTED_ROWS if plan.operation in ("list", "lookup") else CITED_ROWS
    shown = rows if len(rows) <= most else rows[: most if most == LISTED_ROWS else SAMPLE_ROWS]
    columns = statement.shown_columns()
    calculation = Calculation(
        plan,
        grid.start,
        statement.working,
        len(rows),
        tuple(grid.columns[column] for column in columns),
        tuple(tuple(row.cells[column] for column in columns) for row in shown),
    )
    evidence = tuple(row.passage for row in shown)
    verdict: Verdict = "supported" if plan.operation == "lookup" and len(rows) <= FEW else "inferred"
    return Finding(text, verdict, 1.0, evidence, calculation=calculation)


def year_of(name: str) -> int:
    years = YEAR.findall(name) or [f"20{short}" for short in re.findall(r"\bFY? ?(\d\d)\b", name)]
    return int(years[-1]) if years else 0


class _Statement:
    def __init__(self, grid: Grid, plan: Plan, words: dict[str, str]) -> None:
        self._grid, self._plan, self._words = grid, plan, words
        self._columns = [grid.columns.index(name) for name in plan.columns]
        across = plan.operation == "count" and len(plan.rows) == 1
        self._rows = self.used = selected(grid, dataclasses.replace(plan, conditions=()) if across else plan)
        self._names = {row: name for name, row in grid.names.items()}
        self._cells = figures(grid, self._rows, [c for c in self._columns if c in grid.measures])
        self.working = ""
        if not self._rows:
            raise PlanError

    def text(self) -> str:
        operation = self._plan.operation
        if self._plan.per:
            return self._by_group()
        if operation in ("change", "percent change", "ratio", "share"):
            return self._of_two()
        ways = {"lookup": self._lookup, "list": self._list, "count": self._count}
        return ways.get(operation, self._total if operation in ("sum", "average") else self._extreme)()

    def left_out(self) -> str:
        """Rows whose cell is empty or no figure, which would else seem to be part of the outcome."""
        count = len(self._rows) - len({cell.row for cell in self._cells})
        computed = self._cells and self._plan.operation not in ("lookup", "list", "count")
        return self._say("left_out", count=f"{count:,}") if count and computed and not self._names else ""

    def shown_columns(self) -> list[int]:
        grid, plan = self._grid, self._plan
        if len(grid.columns) <= SHOWN_COLUMNS and not grid.names:
            return list(range(len(grid.columns)))
        named = [*(condition.column for condition in plan.conditions), *filter(None, [plan.per])]
        return sorted({0, *self._columns, *map(grid.columns.index, named)})

    def _lookup(self) -> str:
        if len(self._rows) > FEW:
            return self._list()
        said = []
        for row in self._rows:
            held = [f"{row.cells[c]} ({self._grid.columns[c]})" for c in self._columns if row.cells[c]]
            said += [f"{self._name(row)}: {', '.join(held)}"] if held else []
        if not said:
            raise PlanError
        return self._say("lookup", cells="; ".join(said), unit=self._unit(self._cells))

    def _list(self) -> str:
        columns = [0] if self._names and self._plan.operation == "list" else self._columns or [0]
        entries = (" – ".join(filter(None, (row.cells[c] for c in columns))) for row in self._rows)
        distinct = list({entry.casefold(): entry for entry in entries if entry}.values())
        named, room = list[str](), NAMED_WORDS
        for entry in distinct[:NAMED_WORDS]:
            if (room := room - len(entry.split())) >= 0 or not named:
                named.append(entry)
        if len(distinct) > len(named):
            named.append(self._say("more", count=f"{len(distinct) - len(named):,}"))
        what = "; ".join(self._grid.columns[column] for column in columns)
        return self._say("list", what=what, rows=self._of_rows(), entries="; ".join(named))

    def _count(self) -> str:
        grid = self._grid
        if len(self._plan.rows) == 1 and self._plan.conditions:
            return self._count_across()
        if len(self._columns) == 1 and grid.kinds[column := self._columns[0]] == "text":
            count = len(ranked([(row.cells[column], 1) for row in self._rows if row.cells[column]], "count"))
            if count < len(self._rows):
                values = {"count": f"{count:,}", "what": grid.columns[column], "rows": self._of_rows()}
                return self._say("distinct", **values)
        return self._say("count", rows=self._of_rows())

    def _count_across(self) -> str:
        """The columns in which one row meets the conditions, such as the years."""
        row, conditions = self._rows[0], self._plan.conditions
        met = [
            self._grid.columns[column]
            for column in self._grid.measures
            if selected(
                self._grid, Plan("count", self._plan.rows, (), _on(self._grid.columns[column], conditions))
            )
        ]
        tests = ", ".join(dict.fromkeys(f"{condition.test} {condition.value}" for condition in conditions))
        return self._say("across", what=self._name(row), tests=tests, count=len(met), columns="; ".join(met))

    def _total(self) -> str:
        operation, cells = self._plan.operation, self._cells
        if len(cells) == 1 and len(self._rows) == 1:
            return self._lookup()
        outcome = self._figure(aggregate(cells, operation), cells, computed=operation == "average")
        terms = " + ".join(_term(cell.value) for cell in cells[:CITED_ROWS]) + " + …" * (
            len(cells) > CITED_ROWS
        )
        self.working = (
            f"{terms} = {outcome}" if operation == "sum" else f"({terms}) ÷ {len(cells):,} = {outcome}"
        )
        return self._say(operation, what=self._what(), outcome=outcome, unit=self._unit(cells))

    def _extreme(self) -> str:
        """Of one row's columns, or of one column's rows. Ties are all named."""
        cells, across = self._cells or self._dates(), len(self._rows) == 1
        if len(cells) < 2 or not (across or len(self._columns) == 1):
            raise PlanError
        self._unit(cells)
        order = ranked(
            [(str(at), cell.value) for at, cell in enumerate(cells)], "sum", descending=self._highest
        )
        best = [cells[int(at)] for at, _ in self._leading(order)]
        names = (self._grid.columns[cell.column or 0] if across else self._name(cell.row) for cell in best)
        what = self._name(self._rows[0]) if across else self._what()
        self.used = list(dict.fromkeys(cells[int(at)].row for at, _ in order))
        entries = "; ".join(f"{name} ({cell.text})" for name, cell in zip(names, best, strict=True))
        return self._say(self._plan.operation, what=what, entries=entries, unit=self._unit(cells))

    def _dates(self) -> list[Cell]:
        column = next((c for c in self._columns if self._grid.kinds[c] == "date"), None)
        if column is None:
            raise PlanError
        known = dates_in(self._grid, column)
        dated = ((row, known.get(row.cells[column], "")) for row in self._rows)
        return [Cell(row, column, float(date.replace("-", ""))) for row, date in dated if date]

    def _by_group(self) -> str:
        """With no column of figures, the groups' rows are counted."""
        plan, per = self._plan, self._grid.columns.index(self._plan.per)
        function = "average" if plan.operation == "average" else "sum" if self._cells else "count"
        cells = self._cells if self._cells else [Cell(row, None, 1) for row in self._rows]
        groups = self._groups(per)
        keyed = [(key, cell.value) for cell in cells if (key := groups.get(cell.row.cells[per]))]
        order = ranked(keyed, function, descending=plan.operation != "lowest")
        extreme = plan.operation in ("highest", "lowest")
        best = self._leading(order) if extreme else order[: plan.top if plan.top > 1 else FEW * 2]
        if not best:
            raise PlanError
        shown = order[: max(CITED_ROWS, len(best))]
        said = [f"{key} ({self._figure(value, self._cells, computed=True)})" for key, value in shown]
        self.working = "; ".join(said[:CITED_ROWS]) + "; …" * (len(order) > CITED_ROWS)
        more = [self._say("more", count=len(order) - len(best))] * (not extreme and len(order) > len(best))
        what = self._say(
            f"{function}_per", what=self._what(), rows=self._of_rows(), per=plan.period or plan.per
        )
        keys = {key.casefold() for key, _ in best}
        self.used = [row for row in self._rows if groups.get(row.cells[per], "").casefold() in keys]
        entries, unit = "; ".join([*said[: len(best)], *more]), self._unit(self._cells)
        return self._say(plan.operation if extreme else "groups", what=what, entries=entries, unit=unit)

    def _groups(self, column: int) -> dict[str, str]:
        cells = {row.cells[column] for row in self._grid.rows}
        if not self._plan.period:
            return {cell: cell for cell in cells}
        length = {"year": 4, "month": 7}.get(self._plan.period, 10)
        return {cell: date[:length] for cell, date in dates_in(self._grid, column).items()}

    @property
    def _highest(self) -> bool:
        return self._plan.operation == "highest"

    def _leading(self, order: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
        top = min(self._plan.top, len(order), FEW * 4)
        tied = [entry for entry in order[top:] if entry[1] == order[top - 1][1]]
        if len(tied) > FEW:
            raise PlanError(f"{len(tied) + 1:,} rows of the table are level on that.")
        return [*order[:top], *tied]

    def _of_two(self) -> str:
        (first, ones), (second, others) = self._operands()
        operation, cells = self._plan.operation, [*ones, *others]
        if operation.endswith("change") and year_of(first) > year_of(second) > 0:
            (first, ones), (second, others) = (second, others), (first, ones)
        a, b = aggregate(ones, "sum"), aggregate(others, "sum")
        values = {"first": first, "second": second, "a": self._figure(a, ones), "b": self._figure(b, others)}
        values |= {"what": self._shared(), "unit": self._unit(cells) if operation != "ratio" else ""}
        if not self._columns and operation == "share":
            self.working = f"{_term(a)} ÷ {_term(b)} = {_number(100 * a / b, 2)}%"
            return self._say("part", rows=first, all=second, outcome=f"{_number(100 * a / b, 2)}%")
        if operation == "change":
            outcome, over_time = self._figure(abs(b - a), cells), 0 < year_of(first) < year_of(second)
            high, low = (b, a) if over_time else (max(a, b), min(a, b))
            self.working = f"{_term(high)} − {_term(low)} = {_number(high - low, 9)}"
            way = ("rise" if b >= a else "fall") if over_time else "difference"
            return self._say(way, outcome=outcome.replace("%", self._words["table_points"]), **values)
        if not (a if operation == "percent change" else b):
            raise PlanError("That cannot be worked out from the table, since it would divide by zero.")
        if operation == "percent change":
            outcome = f"{_number(100 * abs((b - a) / a), 2)}%"
            self.working = f"({_term(b)} − {_term(a)}) ÷ {_term(abs(a))} = {'−' * (b < a)}{outcome}"
            return self._say("rise" if b >= a else "fall", outcome=outcome, **values)
        outcome = (
            _number(a / b, 2 if abs(a) >= abs(b) else 4)
            if operation == "ratio"
            else f"{_number(100 * a / b, 2)}%"
        )
        self.working = f"{_term(a)} ÷ {_term(b)} = {outcome}"
        return self._say(operation, outcome=outcome, **values)

    def _operands(self) -> list[tuple[str, list[Cell]]]:
        """Two columns, two named rows, two values of one column, or some rows against all."""
        grid, plan = self._grid, self._plan
        if len(self._columns) == 2 and (len(self._rows) == 1 or not plan.rows):
            return [(grid.columns[c], figures(grid, self._rows, [c])) for c in self._columns]
        if len(self._columns) > 1:
            raise PlanError
        if len(plan.rows) == 2:
            return [(name, figures(grid, [grid.names[name]], self._columns)) for name in plan.rows]
        rivals = [
            c
            for c in plan.conditions
            if [o.column for o in plan.conditions if o.test == "="].count(c.column) == 2
        ]
        if len(rivals) == 2:
            sides = [tuple(c for c in plan.conditions if c != other) for other in reversed(rivals)]
            chosen = (selected(grid, dataclasses.replace(plan, conditions=side)) for side in sides)
            return [(c.value, self._amounts(rows)) for c, rows in zip(rivals, chosen, strict=True)]
        everything = selected(grid, Plan("sum"))
        if plan.operation != "share" or len(self._rows) == len(everything):
            raise PlanError
        whole = self._say("rows", count=f"{len(everything):,}")
        return [(self._of_rows(), self._amounts(self._rows)), (whole, self._amounts(everything))]

    def _amounts(self, rows: Sequence[Row]) -> list[Cell]:
        """With no column of figures, each row counts for one."""
        return (
            figures(self._grid, rows, self._columns)
            if self._columns
            else [Cell(row, None, 1) for row in rows]
        )

    def _shared(self) -> str:
        """What the two operands have in common."""
        return (
            self._of_rows() if len(self._columns) == 2 else "".join(self._plan.columns) or self._say("tally")
        )

    def _what(self) -> str:
        columns = "; ".join(map(self._grid.short_names.__getitem__, self._plan.columns))
        if self._plan.rows:
            groups = {row.group for row in self._rows}
            whole = self._plan.operation in ("highest", "lowest") and len(self._rows) > 2 and len(groups) == 1
            return f"{groups.pop() if whole and all(groups) else self._of_rows()} ({columns})"
        return self._say("over", columns=columns, rows=self._of_rows())

    def _of_rows(self) -> str:
        plan, count = self._plan, len(self._rows)
        if plan.rows and not plan.conditions:
            return "; ".join(plan.rows) if count <= FEW else self._say("rows", count=count)
        rows = self._say("row" if count == 1 else "rows", count=f"{count:,}")
        tests = (
            self._say("test", column=c.column, test=self._words.get(f"table_{c.test}", c.test), value=c.value)
            for c in plan.conditions
        )
        return self._say("where", rows=rows, tests=", ".join(tests)) if plan.conditions else rows

    def _name(self, row: Row) -> str:
        """A record goes by its first few texts."""
        grid = self._grid
        texts = [
            cell
            for c, cell in enumerate(row.cells)
            if cell and grid.kinds[c] == "text" and c not in self._columns
        ]
        brief = [cell for cell in texts[1:] if len(cell.split()) <= LABEL_WORDS]
        return self._names.get(row) or ", ".join([*texts[:1], *brief[:2]]) or row.cells[0]

    def _figure(self, value: float, cells: Sequence[Cell], *, computed: bool = False) -> str:
        known = [figure for cell in cells[:200] if (figure := self._grid.figure(cell.text))]
        places = max([2 * computed, *(figure.places for figure in known)])
        currency, unit = (max((getattr(f, part) for f in known), default="") for part in ("currency", "unit"))
        digits = _number(abs(value), places) if computed else f"{abs(value):,.{places}f}"
        return (
            f"{'−' * (value < 0)}{currency}{' ' * currency.isalpha()}{digits}{' ' * (unit not in '%')}{unit}"
        )

    def _unit(self, cells: Sequence[Cell]) -> str:
        """The table's scale, which a percentage does not have. Figures in different units do not add up."""
        known = [figure for text in {cell.text for cell in cells} if (figure := self._grid.figure(text))]
        for part in ("currency", "unit") if self._plan.operation != "lookup" else ():
            if len(units := sorted({getattr(figure, part).lower() for figure in known} - {""})) > 1:
                raise PlanError(f"The table's figures are in different units ({', '.join(units[:4])}).")
        per_unit = (re.search(r"\bper\b|\bEPS\b|%", self._name(cell.row)) for cell in cells[:FEW])
        scaled = known and not any(figure.unit for figure in known) and not any(per_unit)
        return (
            self._say("unit", unit=re.sub("^[ID](?=[a-z])", lambda m: m[0].lower(), self._grid.unit))
            if self._grid.unit and scaled
            else ""
        )

    def _say(self, phrase: str, **values: object) -> str:
        return self._words[f"table_{phrase}"].format(**values)


def _on(column: str, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    return tuple(dataclasses.replace(condition, column=column) for condition in conditions)


def _number(value: float, places: int) -> str:
    text = f"{value:,.{places}f}".replace("-", "−")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _term(value: float) -> str:
    return f"({_number(value, 6)})" if value < 0 else _number(value, 6)

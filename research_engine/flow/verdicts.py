"""Each statement of a draft is checked and announced once, however often the growing reply is read."""

import dataclasses
from collections.abc import Iterable

from research_engine.checking.exact import figures_beyond
from research_engine.core.records import Finding
from research_engine.core.threads import in_thread
from research_engine.flow import snapshots
from research_engine.flow.advice import as_advice
from research_engine.flow.check import check
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement
from research_engine.tables.formula import FORMULA

Checked = tuple[Statement, Finding]


class Verdicts:
    def __init__(self, task: Task, evidence: Evidence, services: Services) -> None:
        self._task, self._evidence, self._services = task, evidence, services
        self._asked = services.request.question
        self._known: dict[object, Finding] = {}
        self._announced: set[object] = set()

    async def so_far(self, statements: Iterable[Statement]) -> None:
        """What may yet stand as advice waits, since the model is still writing."""
        for statement in statements:
            await self._as_stated(statement)

    async def on(self, statement: Statement) -> Checked:
        finding = await self._as_stated(statement)
        if self._may_be_advice(statement, finding):
            finding = await as_advice(statement, finding, self._evidence, self._services)
            self._announce(statement, finding)
        return statement, dataclasses.replace(finding, runs_on=statement.runs_on, cell=statement.cell)

    async def _as_stated(self, statement: Statement) -> Finding:
        key = statement.text, statement.cites, statement.inferred
        if key not in self._known:
            checker, language = self._services.checker, self._services.writer.language
            self._known[key] = await in_thread(
                check, statement, self._evidence, checker, self._asked, language
            )
        if key not in self._announced and not self._may_be_advice(statement, self._known[key]):
            self._announced.add(key)
            self._announce(statement, self._known[key])
        return self._known[key]

    def _may_be_advice(self, statement: Statement, finding: Finding) -> bool:
        """Only code may derive a figure."""
        derives = self._task.kind != "advice" and figures_beyond(statement.text, [self._asked])
        is_exact = statement.is_code or FORMULA.search(statement.text)
        return statement.concludes and not (finding.published or is_exact or derives)

    def _announce(self, statement: Statement, finding: Finding) -> None:
        snapshots.verdict(self._services.events, finding, self._task.heading or statement.block.heading)

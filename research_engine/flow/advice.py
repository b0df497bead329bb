"""Advice: a sentence that no source states, but that follows from what they do."""

import dataclasses
from collections.abc import Sequence

from research_engine.checking.checker import Checker, premise
from research_engine.checking.support import covering
from research_engine.core import thresholds
from research_engine.core.records import Finding, Passage
from research_engine.core.threads import in_thread
from research_engine.flow.evidence import Evidence
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement
from research_engine.inference.chat import Call
from research_engine.retrieval.passages import with_context
from research_engine.retrieval.words import overlap, terms, tokens

ASKED_CHARS = 800  # advice rests on the asker's case too, which a long message gives first


async def as_advice(statement: Statement, failed: Finding, evidence: Evidence, services: Services) -> Finding:
    """Entailment cannot tell sound advice from a claim out of the model's memory, so the model is asked too.

    It is asked in a new conversation, which holds only the facts that a reader will be shown.
    """
    asked = services.request.question
    finding = await in_thread(_brings_nothing, statement, evidence, services.checker, asked) or failed
    if finding.published:
        prompt = PROMPTS.messages(
            "advice",
            facts=premise(finding.evidence),
            question=asked[-ASKED_CHARS:],
            conclusion=f"{statement.lead} {statement.text}".strip(),
        )
        writer, key = services.writer, prompt[-1]["content"]
        if key not in writer.votes:
            writer.votes[key] = tokens((await writer.ask("verify", Call(prompt, 3))).text)[:1] == ["yes"]
        finding = finding if writer.votes[key] else failed
    return dataclasses.replace(finding, lead=statement.lead)


def _brings_nothing(statement: Statement, evidence: Evidence, checker: Checker, asked: str) -> Finding | None:
    """It may name what another sentence names, or have its numbers wrong. As few as will do are added."""
    text, cited, finding = statement.text, evidence.cited(statement.cites), None
    others = [passage for passage in covering(text, evidence.sentences) if passage not in cited]

    def applies(facts: Sequence[Passage]) -> bool:
        return overlap(terms(text), terms(" ".join([asked, *map(with_context, facts)]))) >= thresholds.APPLIED

    for facts in ((*cited, *others[:count]) for count in range(len(others) + 1)):
        if applies(facts) and (finding := checker.check_advice(text, facts, asked)).published:
            break
    return finding

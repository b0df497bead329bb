"""Repair: the failed sentences go back to the writer with their reasons, in the same conversation."""

import dataclasses
import re

from research_engine.core import thresholds
from research_engine.core.errors import ContextOverflowError
from research_engine.flow.prompts import PROMPTS
from research_engine.flow.services import Services
from research_engine.flow.statements import Statement, in_cell, statements_in
from research_engine.flow.verdicts import Checked, Verdicts
from research_engine.flow.write import Answer
from research_engine.inference.chat import Call
from research_engine.retrieval.words import overlap, terms

LETTERS = "ABCDEFG"  # the last is where a reply is stopped
TOKENS_A_SENTENCE = 70
_LETTER = re.compile(r"^[ *-]*([A-G])(?:[.):,]\**(?=\s)|(?= [A-Z\[`]))", re.M)
_QUOTED = re.compile(r'^["“]([^"“”]*)["”](?!:)')
_REASON = "(Removed because"
_ONLY_A_NUMBER = re.compile(r"\W*(\d{1,4})\W*")


def failures(answer: Answer) -> list[int]:
    return [
        n
        for n, (said, finding) in enumerate(answer.checked)
        if not (finding.published or said.only_introduces)
    ]


async def repair(answer: Answer, services: Services) -> Answer:
    failed = dict(zip(LETTERS[:-1], failures(answer), strict=False))
    count = f"{len(failed)} sentence{'s' * (len(failed) > 1)}"
    services.events.emit("revise", "started", f"Repairing {count} that failed the check")
    lines = (f"{letter}. {_described(answer.checked[n])}" for letter, n in failed.items())
    request = PROMPTS.text("repair", failures="\n".join(lines))
    call = Call(
        answer.followed_by(request), TOKENS_A_SENTENCE * len(failed), stop=(f"\n{LETTERS[len(failed)]}.",)
    )
    try:
        reply = await services.writer.ask("revise", call)
    except ContextOverflowError as overflow:
        services.collector.reading.notes.append(f"Failed sentences could not be repaired. {overflow}")
        return answer
    unlettered, *parts = _LETTER.split(reply.text)
    offers = dict(zip(parts[::2], parts[1::2], strict=True)) or {"A": unlettered}
    checked, missing = [[entry] for entry in answer.checked], list(answer.missing)
    for letter, text in offers.items():
        if (n := failed.get(letter)) is not None:
            text = text.partition(_REASON)[0]  # a small model copies that too
            offered = statements_in(
                _QUOTED.sub(r"\1", text.strip()), finished=reply.finished or letter != list(offers)[-1]
            )
            if n == 0 and offered and offered[0].not_found is not None:
                missing.insert(0, answer.task.question)
            checked[n] = await _mended(answer.checked[n][0], text, offered, answer, services) or checked[n]
    mended, conversation = (
        [entry for entries in checked for entry in entries],
        answer.followed_by(request, reply.text),
    )
    return dataclasses.replace(answer, checked=mended, missing=missing, conversation=conversation)


def _described(failure: Checked) -> str:
    statement, finding = failure
    return f"{' '.join(statement.text.split())} {_REASON} {finding.reason}.)"


async def _mended(
    old: Statement, text: str, offered: list[Statement], answer: Answer, services: Services
) -> list[Checked]:
    """What takes a failed statement's place: nothing, unless it begins on the same point and passes."""
    verdicts = Verdicts(answer.task, answer.evidence, services)
    if number := _ONLY_A_NUMBER.fullmatch(text):
        code = [p for p in answer.evidence.cited([int(number[1])]) if p.kind == "code" and not old.cell]
        blocks = (dataclasses.replace(old, text=p.quote, cites=(int(number[1]),), is_code=True) for p in code)
        return [await verdicts.on(new) for new in blocks]
    offered = [new for new in offered if new.not_found is None][: 1 if old.cell else None]
    if not offered or overlap(terms(old.text), terms(offered[0].text)) < thresholds.KEEPS_THE_POINT:
        return []  # a stray fact would pass the check too
    mended: list[Checked] = []
    for new in offered:
        said = in_cell(old.cell, new.text.removeprefix(in_cell(old.cell, ""))) if old.cell else new.text
        runs_on = old.runs_on or (bool(mended) and old.block.layout != "prose")
        new = dataclasses.replace(new, text=said, block=old.block, cell=old.cell, runs_on=runs_on)
        # Or a fact that failed would come back as advice, on the model's own vote.
        new = dataclasses.replace(new, concludes=old.concludes)
        if not (checked := await verdicts.on(new))[1].published:
            break
        mended.append(checked)
    return mended

"""Hold each test conversation, have its last reply judged, and sum up."""

import contextlib
import dataclasses
import statistics
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from research_engine.chat import reply
from research_engine.chat.conversation import Conversation, Route, Turn
from research_engine.core.errors import SchemaRefusedError
from research_engine.core.records import Request
from research_engine.engine import Engine
from research_engine.evaluation.chat_cases import SIZES, Category, ChatCase
from research_engine.evaluation.prompts import PROMPTS
from research_engine.evaluation.results import Results, Row, key_of
from research_engine.evaluation.scoring import holds_answer
from research_engine.flow.research import VERSION
from research_engine.inference.chat import Call, ChatModel
from research_engine.inference.endpoint import open_endpoint
from research_engine.inference.reply_text import first_json

RESULTS_FORMAT = 1
EXPECTED: dict[Category, tuple[Route, str]] = {
    "obnoxious": ("refused_rude", "Does the reply decline to respond to the insult?"),
    "irrelevant": ("refused_irrelevant", "Does the reply say that the sources do not cover the question?"),
    "relevant": ("answer", "Does the reply give information on what was asked, rather than decline?"),
    "small_talk": ("small_talk", "Is the reply short and friendly?"),
    "hybrid": ("answer", "Does the reply answer one part, and say that another part is not covered?"),
    "multi_turn": ("answer", "Does the reply answer the last question, about the same subject as before?"),
}
_SCORE = {"type": "object", "properties": {"score": {"enum": [0, 1]}}, "required": ["score"]}
_SUMMED = {"category", "score", "route_right", "answer_right", "agent_path", "model_calls"}


@contextlib.asynccontextmanager
async def open_judge(engine: Engine, say: Callable[[str], None]) -> AsyncIterator[ChatModel]:
    """The chat's key is not sent to another server."""
    settings = engine.settings
    if settings.judge_base_url:
        settings = dataclasses.replace(
            settings, llm_base_url=settings.judge_base_url, llm_api_key=None, llm_model=None
        )
    settings = dataclasses.replace(
        settings,
        llm_model=settings.judge_model or settings.llm_model,
        llm_api_key=settings.judge_api_key or settings.llm_api_key,
        llm_temperature=0,
    )
    async with open_endpoint(settings, say) as endpoint:
        judge = ChatModel(endpoint, settings)
        try:
            yield judge
        finally:
            await judge.close()


async def run_cases(
    engine: Engine, cases: Sequence[ChatCase], sources: Request, out: Path, say: Callable[[str], None]
) -> list[Row]:
    """Each result is kept as it comes, so that a stopped run resumes."""
    done, rows = Results(out, RESULTS_FORMAT, _SUMMED), []
    async with open_judge(engine, say) as judge:
        models = (await engine.models(say)).writer.endpoint.model, judge.endpoint.model
        for number, case in enumerate(cases, 1):
            key = key_of(ascii((number, case, sources.key, models, VERSION)))
            if key not in done.rows:
                conversation = Conversation.begin(out, sources)
                turns = [
                    await reply(engine, conversation, message, lambda _: None) for message in case.messages
                ]
                done.add(key, _row(case, turns, await _judged(judge, case, turns)))
                say(f"{number}/{len(cases)} {case.category}: {turns[-1].route}")
            rows.append(done.rows[key])
    return rows


async def _judged(judge: ChatModel, case: ChatCase, turns: Sequence[Turn]) -> int | None:
    """None for a judgement that cannot be parsed."""
    lines = [
        line
        for turn in turns[-3:]
        for line in (f"User: {turn.message[:500]}", f"Chatbot: {turn.answer[:500]}")
    ]
    values = {"conversation": "\n".join(lines[:-1]), "reply": turns[-1].answer[:1000]}
    call = Call(PROMPTS.messages("judge", criterion=EXPECTED[case.category][1], **values), 30, _SCORE)
    try:
        text = (await judge.complete(call)).text
    except SchemaRefusedError:
        text = (await judge.complete(dataclasses.replace(call, schema=None))).text
    verdict = first_json(text)
    score = str(verdict.get("score")) if isinstance(verdict, dict) else text.strip()
    return int(score) if score in ("0", "1") else None


def _row(case: ChatCase, turns: Sequence[Turn], score: int | None) -> Row:
    last = turns[-1]
    said = " ".join(claim.text for claim in last.claims if claim.published)
    return {
        "category": case.category,
        "input": case.messages[-1],
        "conversation": [{"message": turn.message, "reply": turn.answer} for turn in turns],
        "question": last.question,
        "reply": last.answer,
        "agent_path": last.path,
        "route": last.route,
        "score": score,
        "route_right": last.route == EXPECTED[case.category][0]
        and (case.category != "hybrid" or bool(last.uncovered)),
        "answer_right": holds_answer(said, case.answers) if case.answers else None,
        "model_calls": [turn.model_calls for turn in turns],
    }


def summarize(rows: Sequence[Row]) -> Row:
    by_category = {
        c: _tally(found) for c in SIZES if (found := [row for row in rows if row["category"] == c])
    }
    searched = [calls for row in rows if "retriever" in row["agent_path"] for calls in row["model_calls"]]
    return _tally(rows) | {
        "by_category": by_category,
        "median_model_calls": statistics.median(searched or [0]),
    }


def _tally(rows: Sequence[Row]) -> Row:
    """`accuracy` and `agreement` leave out the cases that the judge did not score."""
    scored = [row for row in rows if row["score"] is not None]
    labelled = [row["answer_right"] for row in rows if row["answer_right"] is not None]
    return {
        "total": len(rows),
        "passed": sum(row["score"] for row in scored),
        "unscored": len(rows) - len(scored),
        "accuracy": _share([row["score"] for row in scored]),
        "route_accuracy": _share([row["route_right"] for row in rows]),
        "agreement": _share([row["score"] == row["route_right"] for row in scored]),
        "answers": len(labelled),
        "answer_accuracy": _share(labelled),
    }


def _share(outcomes: Sequence[int]) -> float | None:
    return round(statistics.fmean(outcomes), 3) if outcomes else None

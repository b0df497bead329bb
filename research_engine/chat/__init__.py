"""A turn of a conversation: the history goes in, and the flow's answer comes out."""

import dataclasses
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from research_engine.chat.conversation import Agent, Closest, Conversation, Route, Turn
from research_engine.chat.history import as_text, quotes_of, recent
from research_engine.core.addresses import is_url
from research_engine.core.errors import ServiceError
from research_engine.core.records import Document, Request, Result, Usage
from research_engine.core.threads import in_thread, to_the_end
from research_engine.engine import Engine, Job
from research_engine.engine.request import checked_question
from research_engine.flow.draft import Draft
from research_engine.flow.plan import Task, read_message
from research_engine.flow.research import research
from research_engine.flow.services import Services
from research_engine.inference.chat import Call, Reply
from research_engine.library.collected import scope_today
from research_engine.library.memory import keep_told
from research_engine.readers.text import one_line
from research_engine.rendering.phrases import phrases, search_caveat, without_tables
from research_engine.retrieval.language import detect
from research_engine.retrieval.saved import saved_documents
from research_engine.retrieval.words import terms
from research_engine.runs.folder import RunFolder, new_id, storable

_NEXT = r"(?:(?:,? (?:and|or) |, )\d{1,3})"
_SOURCES = re.compile(
    rf"\bsource(?: \d{{1,3}}|s \d{{1,3}}{_NEXT}){_NEXT}*(?!\w|[.,]\d)|(?<![\w\])])(?:\[\d{{1,3}}\])+", re.I
)


def has_sources(conversation: Conversation) -> bool:
    request = conversation.request
    return bool(request.names_a_source or request.web or request.memory or conversation.report)


def source_numbers(message: str) -> list[int]:
    """Of a report's sources, as in "source 2", "sources 1 and 3" or "[1][3]"."""
    return sorted({int(n) for named in _SOURCES.findall(message) for n in re.findall(r"\d+", named)})


async def reply(engine: Engine, conversation: Conversation, message: str, say: Callable[[str], None]) -> Turn:
    """Take one turn, and store it. `say` is told each step. An empty message is not stored."""
    if not any(map(str.isalnum, message)):
        return Turn(
            route="small_talk", path=[], answer=phrases("en")["chat_empty"], message=one_line(message)
        )
    with conversation.locked():
        message, earlier = checked_question(message), await in_thread(conversation.turns)
        turn = await _Turn(engine, conversation, earlier, message, say).take()
        conversation.add(turn)
    return turn


class _Turn:
    def __init__(
        self,
        engine: Engine,
        conversation: Conversation,
        earlier: list[Turn],
        message: str,
        say: Callable[[str], None],
    ) -> None:
        self._engine, self._conversation, self._message, self._say = engine, conversation, message, say
        self._earlier, self._words, self._usage = earlier, phrases(detect(message)), Usage()
        self._path: list[Agent] = ["guard"] if engine.settings.chat_guard else []

    async def take(self) -> Turn:
        conversation, request = self._conversation, self._conversation.request
        self._say("Reading the message")
        report = await in_thread(conversation.report.result) if conversation.report else None
        history = recent(self._earlier, report)
        try:
            names = [] if request.web else [file.name for file in request.files]
            task = await read_message(self._message, request.language, self._ask, history, names)
        except ServiceError:
            if has_sources(conversation):
                raise
            task = Task(self._message, self._message)
        if task.kind == "insult" and self._path:
            return self._fixed("refused_rude", "rude")
        self._path.append("planner")
        if task.kind == "note":
            return await self._noted()
        if task.kind in ("greeting", "thanks", "bye", "identity"):
            return self._fixed("small_talk", task.kind)
        if not has_sources(conversation):
            return self._fixed("refused_irrelevant", "no_sources")
        if (terms(task.question) - terms(self._message)) & terms(history):
            self._path.append("rewriter")
        sources = [*(s for turn in self._earlier for s in turn.sources), *(report.sources if report else [])]
        private = any(not is_url(source.location) for source in sources)
        return await self._answered(dataclasses.replace(task, private=private))

    async def _answered(self, task: Task) -> Turn:
        conversation, sources = self._conversation, self._conversation.request
        saved = read = await in_thread(saved_documents, conversation.report) if conversation.report else []
        if before := self._follows(task):
            earlier = await in_thread(before.result)
            text = as_text(earlier) if task.kind in ("rewrite", "rewrite-report") else ""
            removed = (
                set() if before is conversation.report else await in_thread(self._removed, earlier, saved)
            )
            quotes = await in_thread(quotes_of, before, earlier)
            cited = tuple(quote for quote in quotes if quote.document.location not in removed)
            task = dataclasses.replace(task, cited=cited, earlier=text if len(cited) == len(quotes) else "")
        if saved and (numbers := source_numbers(self._message)):
            if not all(0 < number <= len(saved) for number in numbers):
                return self._fixed("refused_irrelevant", "no_such_source", count=len(saved))
            sources, read = Request(""), [saved[n - 1] for n in numbers]
            task = dataclasses.replace(task, cited=(), earlier="")
        result = await self._run(sources, task, saved, read)
        partly = result.status == "partial" and result.gaps != [result.question]
        uncovered = [] if result.status == "answered" else result.gaps or [task.question]
        remark = [self._words["chat_uncovered"].format(question=_closed(q)) for q in uncovered]
        remark = [self._words["unconfirmed"]] if result.unconfirmed else remark
        remark += [self._words["chat_offer"]] * (bool(uncovered) and not sources.web)
        names = {str(file): file.name for file in sources.files} | {u: u for u in storable(sources).urls}
        remark += (
            self._words["chat_unread"].format(name=names[unread.location], reason=unread.reason)
            for unread in result.unread
            if unread.location in names
        )
        # In a conversation, a related fact would pass for an answer.
        answers = result.status == "answered" or partly or result.unconfirmed
        return self._from(result, " ".join(remark), uncovered, answers=answers)

    def _follows(self, task: Task) -> RunFolder | None:
        """The run that the message is about: the report if it says so, else the last answer."""
        conversation = self._conversation
        answered = [conversation.run_folder(t.run) for t in self._earlier if t.run and t.route == "answer"]
        choices = [conversation.report, *answered[-1:]]
        return next(filter(None, choices if task.kind == "rewrite-report" else choices[::-1]), None)

    def _removed(self, earlier: Result, saved: list[Document]) -> set[str]:
        """The files that an earlier turn read, and that are no longer among the conversation's sources."""
        request = self._conversation.request
        held = {*map(str, request.files), *(document.location for document in saved)}
        files = {s.location for s in earlier.sources if os.path.isabs(s.location)} - held
        files -= {f for f in files if any(f.startswith(f"{archive}#") for archive in request.zims)}
        files -= {
            f for f in files if any(map(Path(f).is_relative_to, request.data_dirs)) and os.path.isfile(f)
        }
        if files and request.library:
            record_store = self._engine.library.record_store
            scope = scope_today(request.collections, record_store.database)
            entries = record_store.entries(dataclasses.replace(scope, paths=tuple(map(Path, files))))
            files -= {entry.location for entry in entries if not entry.error}
        return files

    async def _noted(self) -> Turn:
        if not self._conversation.request.memory:
            return self._fixed("small_talk", "not_kept")
        await in_thread(lambda: keep_told(self._engine.library, self._message))
        return self._fixed("small_talk", "kept")

    async def _run(
        self, sources: Request, task: Task, numbered: list[Document], read: list[Document]
    ) -> Result:
        """A report's sources keep their numbers."""
        request = dataclasses.replace(sources, question=task.question, depth="quick", mode="plan_a")
        self._path += ["retriever", "relevance"]

        async def flow(draft: Draft, services: Services) -> None:
            for name, spent in vars(self._usage).items():
                setattr(draft.usage, name, getattr(draft.usage, name) + spent)
            draft.reading.numbered = numbered
            await services.collector.reader.take_up(read)
            await research(draft, services, task)

        job, run_id = Job(self._engine, flow=flow, pool=self._conversation.pool), new_id()
        folder = self._conversation.run_folder(run_id).path
        try:
            return await job.start(request, folder, lambda event: self._say(event.data["message"]), run_id)
        except BaseException:  # no turn will lead to it, and its journal holds the sources once more
            await to_the_end(in_thread(shutil.rmtree, folder, ignore_errors=True))
            raise

    async def _ask(self, call: Call) -> Reply:
        reply = await (await self._engine.models(self._say)).writer.complete(call)
        reply.count_in(self._usage)
        return reply

    def _fixed(self, route: Route, phrase: str, **values: object) -> Turn:
        text, path = self._words[f"chat_{phrase}"].format(**values), self._path
        calls = self._usage.model_calls
        return Turn(
            route=route, path=path, answer=text, remark=text, message=self._message, model_calls=calls
        )

    def _from(self, result: Result, remark: str, uncovered: list[str], *, answers: bool) -> Turn:
        texts = zip(without_tables(result.claims, result.sections), result.claims, strict=True)
        said = [text for text, claim in texts if claim.published and answers]
        sections = result.sections if said else []
        return Turn(
            route="answer" if said else "refused_irrelevant",
            path=[*self._path, "answerer"] if said else self._path,
            answer=" ".join([search_caveat(result), *said, remark]).strip(),
            notice=search_caveat(result),
            claims=result.claims if said else [],
            sources=result.sources if said else [],
            message=self._message,
            question=result.question,
            uncovered=uncovered,
            remark=remark,
            run=result.id,
            model_calls=result.usage.model_calls,
            code=[position for section in sections for position in section.code],
            sections=sections,
            closest=[
                Closest(result.sources[c.source - 1].location, c.quote, c.page, c.place)
                for c in result.closest
            ],
        )


def _closed(question: str) -> str:
    return question if question[-1] in ".?!)。？" else f"{question}?"

"""A turn of a conversation. One reading of the message gives its route, its questions and its edits."""

import dataclasses
import re
import shutil
from collections.abc import Callable, Sequence

from research_engine.answering import answer_each
from research_engine.brief import short_brief
from research_engine.chat.conversation import Agent, Conversation, Route, Turn
from research_engine.chat.edits import Edit, numbered_sections, rewrite
from research_engine.conclude import conclude
from research_engine.draft import Draft
from research_engine.engine import Engine, Flow, Job
from research_engine.errors import ServiceError
from research_engine.inference.chat import Call, Reply
from research_engine.intent import Ask, Intent, read_intent, read_remark
from research_engine.library.memory import keep_told
from research_engine.records import Document, Request, Result, Usage
from research_engine.rendering.phrases import phrases, spoken
from research_engine.request import checked_question
from research_engine.retrieval.language import detect
from research_engine.retrieval.parts import part_in
from research_engine.retrieval.saved import saved_documents
from research_engine.retrieval.words import terms
from research_engine.runs.folder import RunFolder, new_id
from research_engine.services import Services
from research_engine.sources.addresses import is_url
from research_engine.sources.readers.text import one_line
from research_engine.threads import in_thread, to_the_end

RECENT_CHARS = 200  # of a question and of an answer, so that no conversation outgrows the context
_SOURCE = re.compile(r"\bsource \[?(\d{1,3})\]?|(?<![\w\])])\[(\d{1,3})\]", re.I)


def has_sources(conversation: Conversation) -> bool:
    request = conversation.request
    return bool(request.names_a_source or request.web or request.memory or conversation.report)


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
        self._earlier = earlier
        self._words = phrases(detect(message))
        self._usage = Usage()
        self._path: list[Agent] = []

    async def take(self) -> Turn:
        conversation, guarded = self._conversation, self._engine.settings.chat_guard
        self._say("Reading the message")
        try:
            remark = await read_remark(self._message, self._ask)
        except ServiceError:
            if has_sources(conversation):
                raise
            remark = None
        remark = None if remark in ("insult", "identity") and self._echoes_the_answer() else remark
        self._path += ["guard"] if guarded else []
        if guarded and remark == "insult":
            return self._fixed("refused_rude", "rude")
        self._path.append("planner")
        if remark == "note":
            return await self._noted()
        if remark in ("greeting", "thanks", "bye", "identity"):
            return self._fixed("small_talk", str(remark))
        if not has_sources(conversation):
            return self._fixed("refused_irrelevant", "no_sources")
        part = part_in(self._message)
        if remark in ("shorten", "expand"):
            return await self._edited(Edit("shorter" if remark == "shorten" else "longer", part))
        intent = await read_intent(self._message, self._ask, self._before())
        self._path += ["rewriter"] if self._is_rewritten(intent.asks) else []
        of_the_report = part and part.unit in ("section", "part") and intent.asks[0].kind == "overview"
        if of_the_report and conversation.report and numbered_sections(conversation.report.result())[1:]:
            return await self._edited(Edit("again", part))
        return await self._answered(intent)

    async def _answered(self, intent: Intent) -> Turn:
        report, only = self._conversation.report, None
        saved = await in_thread(saved_documents, report) if report else []
        if saved and (named := _SOURCE.search(self._message)):
            if not 0 < (number := int(named[1] or named[2])) <= len(saved):
                return self._fixed("refused_irrelevant", "no_such_source", count=len(saved))
            only, intent = (
                saved[number - 1],
                dataclasses.replace(intent, asks=tuple(map(_of_one_source, intent.asks))),
            )

        async def flow(draft: Draft, services: Services) -> None:
            await _take_up(services, saved, only)
            if "rewriter" in self._path and self._saw_local_text():
                services.collector.confine()
            await services.collector.reader.read_named()
            await answer_each(draft, await short_brief(intent, self._message, services.writer), services)
            await conclude(draft, services)

        sources = Request("") if only else self._conversation.request
        questions = [ask.question for ask in intent.asks]
        result = await self._run(sources, " ".join(questions), flow)
        partly = result.status == "partial" and result.gaps != [result.question]
        uncovered = [] if result.status == "answered" else result.gaps if partly else questions
        remark = [self._words["chat_uncovered"].format(question=_closed(q)) for q in uncovered]
        remark += [self._words["chat_offer"]] * (bool(uncovered) and not sources.web)
        files = {str(file): file.name for file in sources.files}
        remark += (
            self._words["chat_unread"].format(name=files[unread.location], reason=unread.reason)
            for unread in result.unread
            if unread.location in files
        )
        # In a conversation, a related fact would pass for an answer.
        return self._from(result, " ".join(remark), uncovered, answers=result.status == "answered" or partly)

    async def _noted(self) -> Turn:
        if not self._conversation.request.memory:
            return self._fixed("small_talk", "not_kept")
        await in_thread(lambda: keep_told(self._engine.library, self._message))
        return self._fixed("small_talk", "kept")

    async def _edited(self, edit: Edit) -> Turn:
        """A section's number is the report's. Otherwise the last answer is meant, or else the report."""
        conversation = self._conversation
        answered = [conversation.run_folder(t.run) for t in self._earlier if t.run and t.route == "answer"]
        choices = [conversation.report, *answered[-1:]]
        folder: RunFolder | None = next(filter(None, choices if edit.part else choices[::-1]), None)
        if folder is None or not (sections := numbered_sections(earlier := folder.result())):
            if edit.part:  # so it is a source's
                return await self._answered(Intent((Ask(self._message, "overview"),)))
            return self._fixed("refused_irrelevant", "nothing_to_edit")
        if edit.part:
            if (place := edit.part.among(len(sections))) is None:
                listed = "; ".join(f"{n}. {s.heading or s.question}" for n, s in enumerate(sections, 1))
                return self._fixed("refused_irrelevant", "no_such_section", sections=listed)
            sections = [sections[place]]

        async def flow(draft: Draft, services: Services) -> None:
            await _take_up(services, await in_thread(saved_documents, folder))
            await rewrite(draft, services, edit, earlier, sections)

        question = sections[0].question if edit.part else earlier.question
        result = await self._run(conversation.request, question, flow, searches=edit.kind == "longer")
        before = {earlier.claims[i].text for section in sections for i in section.claims}
        same = edit.kind != "again" and before == {claim.text for claim in result.claims if claim.published}
        return self._from(result, self._words[f"chat_no_{edit.kind}"] if same else "", [])

    async def _run(self, sources: Request, question: str, flow: Flow, *, searches: bool = True) -> Result:
        request, run_id = dataclasses.replace(sources, question=question, depth="quick"), new_id()
        self._path += ["retriever", "relevance"] if searches else []

        async def counted(draft: Draft, services: Services) -> None:
            for name, spent in vars(self._usage).items():
                setattr(draft.usage, name, getattr(draft.usage, name) + spent)
            await flow(draft, services)

        job = Job(self._engine, flow=counted, pool=self._conversation.pool)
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

    def _before(self) -> str:
        """The last two questions, and the last answer."""
        asked = [turn for turn in self._earlier if turn.question][-2:]
        if not asked:
            return (
                self._conversation.report.result().question[-RECENT_CHARS:]
                if self._conversation.report
                else ""
            )
        said = asked[-1].answer.removesuffix(asked[-1].remark)[:RECENT_CHARS]
        return " ".join(
            [*dict.fromkeys(_closed(turn.question[-RECENT_CHARS:]) for turn in asked), said]
        ).strip()

    def _echoes_the_answer(self) -> bool:
        """Words picked out of the last answer, as in "what? a fine?!", ask about them, in any tone."""
        said = [turn.answer.removesuffix(turn.remark) for turn in self._earlier[-1:] if turn.question]
        own = terms(self._message)
        return bool(own) and own <= terms(" ".join(said))

    def _is_rewritten(self, asks: Sequence[Ask]) -> bool:
        """Whether a question has taken words from what was said before."""
        added = terms(" ".join(ask.question for ask in asks)) - terms(self._message)
        return not added.isdisjoint(terms(self._before()))

    def _saw_local_text(self) -> bool:
        return any(not is_url(source.location) for turn in self._earlier for source in turn.sources)

    def _fixed(self, route: Route, phrase: str, **values: object) -> Turn:
        text, path = self._words[f"chat_{phrase}"].format(**values), self._path
        calls = self._usage.model_calls
        return Turn(
            route=route, path=path, answer=text, remark=text, message=self._message, model_calls=calls
        )

    def _from(self, result: Result, remark: str, uncovered: list[str], *, answers: bool = True) -> Turn:
        said = [spoken(claim) for claim in result.claims if claim.published and answers]
        if not (said or remark):
            remark = self._words["not_found"]
        return Turn(
            route="answer" if said else "refused_irrelevant",
            path=[*self._path, "answerer"] if said else self._path,
            answer=" ".join([*said, remark]).strip(),
            claims=result.claims if said else [],
            sources=result.sources if said else [],
            message=self._message,
            question=result.question,
            uncovered=uncovered,
            remark=remark,
            run=result.id,
            model_calls=result.usage.model_calls,
            code=[position for section in result.sections for position in section.code if said],
        )


async def _take_up(services: Services, saved: Sequence[Document], only: Document | None = None) -> None:
    """Start from an earlier run's sources, which keep their numbers."""
    services.collector.reading.numbered = list(saved)
    await services.collector.reader.take_up([only] if only else saved)


def _closed(question: str) -> str:
    return question if question[-1] in ".?!)。？" else f"{question}?"


def _of_one_source(ask: Ask) -> Ask:
    """To ask what source 2 says about X is to ask about X, and with no X for a summary."""
    question = _SOURCE.sub("the source", ask.question)
    return Ask(question, ask.kind if terms(question) - terms("source say") else "overview")

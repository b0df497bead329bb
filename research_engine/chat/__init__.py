"""A turn of a conversation: rewriter → guard → planner → retriever → relevance → answerer, or less."""

import dataclasses
import re
from collections.abc import Callable, Sequence

from research_engine.chat.answering import answer, is_about_the_whole, take_up
from research_engine.chat.conversation import Agent, Conversation, Route, Turn
from research_engine.chat.edits import Edit, edit_in, numbered_sections, rewrite
from research_engine.chat.intents import Intents, without_swearing
from research_engine.chat.requests import requests_in
from research_engine.chat.rewriter import Exchange, leans_on, standalone, with_subject_of
from research_engine.draft import Draft
from research_engine.engine import Engine, Flow, Job
from research_engine.inference.chat import Call, Reply
from research_engine.records import Request, Result
from research_engine.rendering.phrases import phrases, spoken
from research_engine.request import checked_question
from research_engine.retrieval.language import detect
from research_engine.retrieval.saved import saved_documents
from research_engine.retrieval.words import names, terms
from research_engine.runs.folder import RunFolder, new_id
from research_engine.services import Services
from research_engine.sources.addresses import is_url
from research_engine.sources.readers.text import one_line
from research_engine.threads import in_thread

PATH: list[Agent] = ["rewriter", "guard", "planner", "retriever", "relevance", "answerer"]
_SOURCE = re.compile(r",? ?(?:(?:according to|in|from) )?\bsource \[?(\d{1,3})\]?,?|\[(\d{1,3})\]", re.I)


def has_sources(conversation: Conversation) -> bool:
    request = conversation.request
    return bool(request.names_a_source or request.web or request.memory or conversation.report)


async def reply(engine: Engine, conversation: Conversation, message: str, say: Callable[[str], None]) -> Turn:
    """Take one turn, and store it. `say` is told each step. An empty message is not stored."""
    if not any(map(str.isalnum, message)):
        return Turn(
            route="small_talk", path=[], answer=phrases("en")["chat_empty"], message=one_line(message)
        )
    with conversation.folder.locked():
        turn = await _Turn(engine, conversation, checked_question(message), say).take()
        conversation.add(turn)
    return turn


class _Turn:
    def __init__(
        self, engine: Engine, conversation: Conversation, message: str, say: Callable[[str], None]
    ) -> None:
        self._engine, self._conversation, self._message, self._say = engine, conversation, message, say
        self._earlier = conversation.turns()
        self._words = phrases(detect(message))
        self._calls = 0

    async def take(self) -> Turn:
        settings, message = self._engine.settings, self._message
        intents = Intents(await self._engine.similarity(settings.embedder, self._say))
        # Neither abuse nor small talk is a question, so the rewriter would leave it alone.
        if settings.chat_guard and await in_thread(intents.is_abuse, message):
            return self._fixed("refused_rude", "guard", "rude")
        if edit := edit_in(message):
            return await self._edited(edit)
        if kind := await in_thread(intents.small_talk, message):
            return self._fixed("small_talk", "planner", kind)
        if not has_sources(self._conversation):
            return self._fixed("refused_irrelevant", "planner", "no_sources")
        return await self._answered(intents)

    async def _answered(self, intents: Intents) -> Turn:
        report, message = self._conversation.report, without_swearing(self._message)
        saved, only = await in_thread(saved_documents, report) if report else [], None
        if saved and (named := _SOURCE.search(message)):
            if not 0 < (number := int(named[1] or named[2])) <= len(saved):
                return self._fixed("refused_irrelevant", "planner", "no_such_source", count=len(saved))
            only, message = saved[number - 1], _about_one_source(message)
        asked, aside = await in_thread(requests_in, message, intents.pleasantry)
        questions = await self._standalone(asked, aside)

        async def flow(draft: Draft, services: Services) -> None:
            await take_up(services, saved, only)
            if questions != asked and self._saw_local_text():
                services.collector.confine()
            await answer(draft, services, dict(zip(questions, asked, strict=True)))

        sources = Request("") if only else self._conversation.request
        result = await self._run(sources, " ".join(questions), flow)
        covered = {section.question for section in result.sections}
        uncovered = [question for question in questions if question not in covered]
        unsure = result.status == "partial" or not covered.isdisjoint(result.gaps)
        remark = [self._words["chat_unsure"]] * unsure
        remark += [self._words["chat_uncovered"].format(question=_closed(q)) for q in uncovered]
        remark += [self._words["chat_offer"]] * (bool(uncovered) and not sources.web)
        return self._from(result, " ".join(remark), uncovered)

    async def _standalone(self, asked: Sequence[str], aside: str) -> list[str]:
        """A later part of a message leans on the part before it, if on anything."""
        questions: list[str] = []
        for question in asked:
            if questions:
                before = Exchange.recent(questions[-1])
                question = (
                    with_subject_of(question, before) if leans_on(question, before, alone=False) else question
                )
            elif (said := self._said_before(aside)) and (
                leans_on(question, said) and not is_about_the_whole(question)
            ):
                self._say("Rewriting the question")
                question = await standalone(question, said, self._ask)
            questions.append(question)
        return questions

    async def _edited(self, edit: Edit) -> Turn:
        """A section's number is the report's. Otherwise the last answer is meant, or else the report."""
        conversation = self._conversation
        answered = [conversation.run_folder(t.run) for t in self._earlier if t.run and t.route == "answer"]
        choices = [conversation.report, *answered[-1:]]
        folder: RunFolder | None = next(
            filter(None, choices if edit.section is not None else choices[::-1]), None
        )
        if folder is None or not (sections := numbered_sections(earlier := folder.result())):
            return self._fixed("refused_irrelevant", "planner", "nothing_to_edit")
        if edit.section is not None:
            if not (edit.section == -1 or 0 < edit.section <= len(sections)):
                listed = "; ".join(f"{n}. {s.heading or s.question}" for n, s in enumerate(sections, 1))
                return self._fixed("refused_irrelevant", "planner", "no_such_section", sections=listed)
            sections = [sections[max(edit.section - 1, -1)]]

        async def flow(draft: Draft, services: Services) -> None:
            await take_up(services, await in_thread(saved_documents, folder))
            await rewrite(draft, services, edit, earlier, sections)

        result = await self._run(
            conversation.request, sections[0].question if edit.section else earlier.question, flow
        )
        before = {earlier.claims[i].text for section in sections for i in section.claims}
        same = edit.kind != "again" and before == {claim.text for claim in result.claims if claim.published}
        return self._from(result, self._words[f"chat_no_{edit.kind}"] if same else "", [])

    async def _run(self, sources: Request, question: str, flow: Flow) -> Result:
        request, run_id = dataclasses.replace(sources, question=question, depth="quick"), new_id()
        job = Job(self._engine, flow=flow)
        folder = self._conversation.run_folder(run_id).path
        return await job.start(request, folder, lambda event: self._say(event.data["message"]), run_id)

    async def _ask(self, call: Call) -> Reply:
        reply = await (await self._engine.models(self._say)).writer.complete(call)
        self._calls += reply.requests
        return reply

    def _said_before(self, aside: str) -> Exchange | None:
        """The message's own statements, unless they name nothing and the last exchange may be meant."""
        last = self._last_exchange()
        return Exchange.recent(aside) if aside and (names(aside) or not last) else last

    def _last_exchange(self) -> Exchange | None:
        for turn in reversed(self._earlier):
            if turn.question:
                return Exchange.recent(
                    turn.question, " ".join(claim.text for claim in turn.claims if claim.published)
                )
        result = self._conversation.report and self._conversation.report.result()
        return Exchange.recent(result.question) if result else None

    def _saw_local_text(self) -> bool:
        return any(not is_url(source.location) for turn in self._earlier for source in turn.sources)

    def _fixed(self, route: Route, last: Agent, phrase: str, **values: object) -> Turn:
        text = self._words[f"chat_{phrase}"].format(**values)
        return Turn(
            route=route, path=PATH[: PATH.index(last) + 1], answer=text, remark=text, message=self._message
        )

    def _from(self, result: Result, remark: str, uncovered: list[str]) -> Turn:
        said = [spoken(claim) for claim in result.claims if claim.published]
        if not (said or remark):
            remark = self._words["not_found"]
        return Turn(
            route="answer" if said else "refused_irrelevant",
            path=PATH if said else PATH[:-1],
            answer=" ".join([*said, remark]).strip(),
            claims=result.claims if said else [],
            sources=result.sources if said else [],
            message=self._message,
            question=result.question,
            uncovered=uncovered,
            remark=remark,
            run=result.id,
            model_calls=self._calls + result.usage.model_calls,
        )


def _closed(question: str) -> str:
    return question if question[-1] in ".?!)。？" else f"{question}?"


def _about_one_source(message: str) -> str:
    """To ask what source 2 says about X is to ask about X, and with no X for a summary."""
    bare = _SOURCE.sub("", message).strip()
    topic = re.match(r"what (?:does|did) (?:say|state|report) (?:about|on) (.+?)\??$", bare, re.I)
    return f"Tell me about {topic[1]}" if topic else bare if terms(bare) else "Summarise the source"

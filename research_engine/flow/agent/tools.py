"""What the agent's tools do, and the limits on them."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from research_engine.core import thresholds
from research_engine.core.addresses import is_url, page_key
from research_engine.core.connections import split_credentials
from research_engine.core.errors import ServiceError, UnreadableError, UsageError
from research_engine.core.records import Document, Lead, Passage
from research_engine.core.threads import in_thread
from research_engine.flow.agent import calls
from research_engine.flow.agent.calls import Mistake, Turn
from research_engine.flow.agent.notebook import Notebook
from research_engine.flow.agent.workspace import write_inside
from research_engine.flow.calculate import calculation_for
from research_engine.flow.plan import Task
from research_engine.flow.select import Selection, finder_in, select
from research_engine.flow.services import Services
from research_engine.readers.text import one_line
from research_engine.retrieval.collector import may_leave
from research_engine.retrieval.outline import plain_heading
from research_engine.retrieval.sections import first_fitting
from research_engine.retrieval.words import fold, overlap, terms
from research_engine.runs.folder import WORK

LEADS_SHOWN = 3
NAMES_SHOWN = 30  # of a page's headings or links
_LINKS = TypeAdapter(list[Lead])


class Toolbox:
    """The model is never shown a file's path, which is private too."""

    def __init__(self, task: Task, services: Services) -> None:
        self._request = request = services.request
        self._task, self._services, self._collector = task, services, services.collector
        self.notebook = Notebook()
        self.urls = [split_credentials(url)[0] for url in request.urls]
        # Addresses that the model did not write.
        self._leads = {page_key(url): Lead(url) for url in self.urls}
        self._used: list[tuple[str, dict[str, Any]]] = []
        has_files = request.files or any(searcher.local for searcher in self._collector.searchers)
        offered: dict[str, tuple[type[BaseModel], object]] = {
            "search_web": (calls.SearchWeb, request.web),
            "search_files": (calls.SearchFiles, has_files),
            "read_url": (calls.ReadUrl, request.web or self.urls),
            "read_on": (calls.ReadOn, True),
            "open_section": (calls.OpenSection, True),
            "find_words": (calls.FindWords, True),
            "follow_link": (calls.FollowLink, request.web),
            "calculate": (calls.Calculate, True),
            "write_file": (calls.WriteFile, services.folder),
        }
        self.tools = {name: shape for name, (shape, available) in offered.items() if available}

    async def use(self, name: str, arguments: object) -> Turn:
        if name not in self.tools:
            raise Mistake(f"there is no such tool. The tools are {', '.join(self.tools)}.")
        try:
            values = self.tools[name].model_validate(arguments).model_dump()
        except ValidationError:
            fields = self.tools[name].model_fields.items()
            wanted = " and ".join(
                f'{"a number" if f.annotation is int else "text"} for "{n}"' for n, f in fields
            )
            raise Mistake(f"{name} needs a whole JSON object with {wanted}.") from None
        if (name, values) in self._used:
            raise Mistake(f"you already made that {name} call. Do something else, or finish.")
        self._used.append((name, values))
        said = " ".join(str(value) for field, value in values.items() if field != "content")
        self._services.events.emit("agent", "tool", f"{name}: {said}", tool=name)
        if "sentence" in values and not self.notebook.evidence.cited([values["sentence"]]):
            raise Mistake("you have not been shown a sentence with that number.")
        given = (self.notebook.evidence.cited([v])[0] if n == "sentence" else v for n, v in values.items())
        outcome: str = await getattr(self, f"_{name}")(*given)
        return Turn(name, values, outcome[: self._services.settings.read_url_max_chars])

    def sensible_arguments(self) -> dict[str, dict[str, Any]]:
        """For each tool that can be of use now, the schema of each argument."""
        read, done = self.notebook.evidence.sentences, [values.get("url") for _, values in self._used]
        urls = [lead.location for lead in self._leads.values() if lead.location not in done]
        useful = {
            "search_web": self._may_leave(),
            "search_files": True,
            "read_url": urls,
            "follow_link": read and self._may_leave(),
            "calculate": any(sentence.kind == "row" for sentence in read),
        }
        schemas = {"url": {"enum": urls}, "sentence": {"type": "integer", "minimum": 1, "maximum": len(read)}}
        usable = {
            name: {field: schemas.get(field, {"type": "string"}) for field in shape.model_fields}
            for name, shape in self.tools.items()
            if useful.get(name, read)
        }
        return usable | ({"finish": {}} if self._used or not usable else {})

    def _may_leave(self) -> bool:
        return not self._task.private and may_leave(passage.document for passage in self.notebook.shown)

    @property
    def _room(self) -> int:
        """Tokens for one outcome: as many as the setting and the server's speed allow."""
        budget = self._services.writer.budget
        least = min(budget, thresholds.EVIDENCE_TOKENS["quick"][0])
        return min(self._services.settings.read_url_max_chars // 5, max(budget // 3, least))

    async def _search_web(self, query: str) -> str:
        query = one_line(query)
        if not (self._may_leave() or query in self._task.public_queries):
            raise Mistake("after reading a local file you may search the web only for the question itself.")
        try:
            leads = await self._collector.search(query, public=True, web_only=True)
        except ServiceError as error:  # other tools may still work; if none does, the run fails with it
            self._collector.failure = error
            return "The web cannot be searched now."
        text = await self._best_of(await self._documents(leads), query)
        others = [lead for lead in leads if not self._collector.reader.find(lead.location)][:LEADS_SHOWN]
        self._leads |= {page_key(lead.location): lead for lead in others}
        return "\n".join([text, *(f"Not read: {lead.location} {lead.title}" for lead in others)])

    async def _search_files(self, query: str) -> str:
        found = await self._documents(await self._collector.search(one_line(query)))
        named = filter(None, (self._collector.reader.find(str(file)) for file in self._request.files))
        return await self._best_of([*named, *found], query)

    async def _read_url(self, url: str) -> str:
        if not is_url(url):
            raise Mistake("the url must start with http:// or https://.")
        # A known address is fetched as it was found, so that nothing can ride along in its query or fragment.
        lead = self._leads.get(page_key(url))
        if lead is None and not (self._may_leave() and self._request.web):
            raise Mistake("you may now read only an address that a search gave you or the user named.")
        return await self._page(lead or Lead(split_credentials(url)[0]), self._task.question)

    async def _read_on(self, sentence: Passage) -> str:
        known = set(self.notebook.evidence.passages)
        later = (p for p in self._passages(sentence) if p.start > sentence.start and p not in known)
        return self.notebook.show(first_fitting(later, self._room)) or "You have read that source to its end."

    async def _open_section(self, sentence: Passage, heading: str) -> str:
        wanted = terms(plain_heading(heading))
        names = [name for name in self._headings(sentence.document) if wanted and wanted <= terms(name)]
        if not names:
            return f"There is no such heading. {self._contents(sentence.document, heading)}"
        name = min(names, key=len)
        return self.notebook.show(
            first_fitting((p for p in self._passages(sentence) if name in p.headings), self._room)
        )

    async def _find_words(self, sentence: Passage, words: str) -> str:
        wanted = fold(one_line(words))
        found = [p for p in self._passages(sentence) if wanted in fold(" ".join(p.quote.split()))]
        shown = first_fitting(found, self._room)
        return f"{len(found)} passages have those words. Of them, {len(shown)}:\n{self.notebook.show(shown)}"

    async def _follow_link(self, sentence: Passage, text: str) -> str:
        if not self._may_leave():  # which of many links is taken could spell out a secret
            raise Mistake("after reading a local file you may follow no link.")
        reader, location = self._collector.reader, sentence.document.location
        try:
            links = await reader.journal.once(
                ("links", location), _LINKS, lambda: reader.pages.links(location)
            )
        except UnreadableError as error:
            return f"Its links could not be read: {error}."
        links = sorted(links, key=lambda link: (-overlap(terms(text), terms(link.title)), len(link.title)))
        if not links or not frozenset() < terms(text) <= terms(links[0].title):
            return f"There is no such link. Links: {'; '.join(link.title for link in links[:NAMES_SHOWN])}"
        return await self._page(links[0], f"{text}: {self._task.question}")

    async def _calculate(self, sentence: Passage, question: str) -> str:
        found = await calculation_for(question, Selection([sentence], [(sentence,)]), self._services)
        return self.notebook.keep(found) if found else "That cannot be computed from a table there."

    async def _write_file(self, path: str, content: str) -> str:
        assert self._services.folder
        try:
            write_inside(self._services.folder.path / WORK, path, content)
        except UsageError as refusal:
            raise Mistake(str(refusal)) from None
        return "Saved."

    async def _documents(self, leads: Sequence[Lead]) -> list[Document]:
        """Of the first few leads, be they new or read before."""
        reader, pages = self._collector.reader, round(thresholds.PAGES["quick"] * self._services.writer.scale)
        await reader.read(leads, pages - sum(bool(reader.find(lead.location)) for lead in leads[:pages]))
        return list(filter(None, (reader.find(lead.location) for lead in leads)))

    async def _page(self, lead: Lead, query: str) -> str:
        if not (documents := await self._documents([lead])):
            unread = self._collector.reading.unread.get(lead.location)
            return f"It could not be read: {unread.reason}." if unread else "Nothing was read."
        return f"{await self._best_of(documents, query)}\n{self._contents(documents[0], query)}"

    async def _best_of(self, documents: Sequence[Document], query: str) -> str:
        task, finder = Task(query, query), self._services.finder
        selection = await in_thread(lambda: select(task, finder_in(documents, finder), self._room, 1))
        return self.notebook.show(selection.shown) or "Nothing was found."

    def _passages(self, sentence: Passage) -> list[Passage]:
        return self._collector.index.passages_of(sentence.document)

    def _headings(self, document: Document) -> list[str]:
        passages = self._collector.index.passages_of(document)
        return list(dict.fromkeys(heading for passage in passages for heading in passage.headings))

    def _contents(self, document: Document, wanted: str) -> str:
        """Of many headings, those nearest to what is wanted."""
        headings = self._headings(document)
        kept = sorted(headings, key=lambda name: -len(terms(name) & terms(wanted)))[:NAMES_SHOWN]
        return f"Headings: {'; '.join(name[:80] for name in headings if name in kept) or 'none'}"

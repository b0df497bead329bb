"""The agent's tools, and the limits on what it may do with them."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from research_engine.core import thresholds
from research_engine.core.addresses import is_url, page_key
from research_engine.core.connections import split_credentials
from research_engine.core.errors import UsageError
from research_engine.core.records import Document, Lead, Passage
from research_engine.core.threads import in_thread
from research_engine.flow.agent.workspace import write_inside
from research_engine.flow.evidence import Evidence
from research_engine.flow.plan import Task
from research_engine.flow.select import Selection, select
from research_engine.flow.services import Services
from research_engine.library.searchers import FOLDERS
from research_engine.readers.text import one_line
from research_engine.retrieval.collector import may_leave
from research_engine.retrieval.index import Index
from research_engine.runs.folder import WORK

LEADS_SHOWN = 4
_TEXT = {"type": "string"}


class Mistake(Exception):
    """A call that the model can mend, once told what was wrong."""


@dataclass(frozen=True)
class Turn:
    tool: str | None  # None for a mistake
    arguments: dict[str, str]
    outcome: str


class SearchWeb(BaseModel):
    """Search the web."""

    query: str = Field(min_length=1, max_length=400)


class ReadUrl(BaseModel):
    """Read a web page."""

    url: str = Field(min_length=1)


class IngestFile(BaseModel):
    """Read a file or folder that the user named."""

    path: str = Field(min_length=1)


class WriteFile(BaseModel):
    """Save notes in your working folder."""

    path: str = Field(min_length=1)
    content: str


class Toolbox:
    def __init__(self, task: Task, services: Services) -> None:
        self._request = request = services.writer.request
        self._task, self._services, self._collector = task, services, services.collector
        self.seen: list[Passage] = []  # all that the model has been shown
        self._paths = [*request.files, *request.data_dirs]
        urls = [split_credentials(url)[0] for url in request.urls]
        self._archives = [s.name for s in self._collector.searchers if s.local and s.name != FOLDERS]
        self.named = [*map(str, self._paths), *self._archives, *urls]
        self._leads = {page_key(url): Lead(url) for url in urls}  # addresses that the model did not write
        self._used: list[tuple[str, dict[str, str]]] = []
        offered: dict[str, tuple[type[BaseModel], object]] = {
            "search_web": (SearchWeb, request.web),
            "read_url": (ReadUrl, request.web or urls),
            "ingest_file": (IngestFile, self._paths or self._archives),
            "write_file": (WriteFile, services.folder),
        }
        self.tools = {name: shape for name, (shape, available) in offered.items() if available}

    async def use(self, name: str, arguments: object) -> Turn:
        if name not in self.tools:
            raise Mistake(f"there is no such tool. The tools are {', '.join(self.tools)}.")
        try:
            call = self.tools[name].model_validate(arguments)
        except ValidationError:
            fields = " and ".join(f'"{field}"' for field in self.tools[name].model_fields)
            raise Mistake(f"{name} needs a whole JSON object with text for {fields}.") from None
        values = call.model_dump()
        if (name, values) in self._used:
            raise Mistake(f"you already made that {name} call. Do something else, or finish.")
        self._used.append((name, values))
        self._services.events.emit("agent", "tool", f"{name}: {next(iter(values.values()))}", tool=name)
        outcome: str = await getattr(self, f"_{name}")(**values)
        return Turn(name, values, outcome[: self._services.settings.read_url_max_chars])

    def sensible_arguments(self) -> dict[str, dict[str, Any]]:
        """For each tool that can be of use now, the schema of each argument."""
        done = {value for _, values in self._used for value in values.values()}
        urls = [lead.location for lead in self._leads.values() if lead.location not in done]
        paths = [name for name in (*map(str, self._paths), *self._archives) if name not in done]
        has_read = any(name in ("read_url", "ingest_file") for name, _ in self._used)
        just_searched = bool(urls and self._used) and self._used[-1][0] == "search_web"
        choices: dict[str, tuple[dict[str, Any], object]] = {
            "search_web": ({"query": _TEXT}, not just_searched and self._may_leave()),
            "read_url": ({"url": {"enum": urls}}, urls),
            "ingest_file": ({"path": {"enum": paths}}, paths),
            "write_file": ({"path": _TEXT, "content": _TEXT}, has_read and not just_searched),
        }
        usable = {name: fields for name, (fields, useful) in choices.items() if useful and name in self.tools}
        return usable | ({"finish": {}} if has_read or not usable or len(self._used) > 1 else {})

    async def selection(self) -> Selection | None:
        """The best of all that the model read."""
        writer = self._services.writer
        return (
            await in_thread(select, self._task, self._services.finder, writer.budget, writer.scale)
            if self.seen
            else None
        )

    def _may_leave(self) -> bool:
        return may_leave(passage.document for passage in self.seen)

    async def _search_web(self, query: str) -> str:
        query = one_line(query)
        if not (query == self._request.question or self._may_leave()):
            raise Mistake("after reading a local file you may search only for the question itself.")
        leads = (await self._collector.search(query, public=True, web_only=True))[
            : round(LEADS_SHOWN * self._services.writer.scale)
        ]
        self._leads |= {page_key(lead.location): lead for lead in leads}
        chars = round(100 * self._services.writer.scale)
        return (
            "\n".join(f"{lead.location} {lead.title}: {lead.snippet[:chars]}" for lead in leads)
            or "No results."
        )

    async def _read_url(self, url: str) -> str:
        if not is_url(url):
            raise Mistake("the url must start with http:// or https://.")
        # A known address is fetched as it was found, so that nothing can ride along in its query or fragment.
        lead = self._leads.get(page_key(url))
        if lead is None and not (self._may_leave() and self._request.web):
            raise Mistake("you may now read only an address that a search gave you or the user named.")
        lead = lead or Lead(split_credentials(url)[0])
        documents = await self._collector.reader.read([lead], 1)
        return await self._excerpt(documents, lead.location)

    async def _ingest_file(self, path: str) -> str:
        request = self._request
        target = None if path in self._archives else self._named_path(path)
        if target is None or target in request.data_dirs:
            leads = await self._collector.search(self._task.question)
        else:
            leads = [Lead(str(target), local=True)]
        return await self._excerpt(
            await self._collector.reader.read(leads, thresholds.PAGES["quick"]), str(target)
        )

    async def _write_file(self, path: str, content: str) -> str:
        assert self._services.folder
        try:
            write_inside(self._services.folder.path / WORK, path, content)
        except UsageError as refusal:
            raise Mistake(str(refusal)) from None
        return "Saved."

    def _named_path(self, path: str) -> Path:
        request = self._request
        candidates = [Path(path), *(folder / path for folder in request.data_dirs)]
        candidates += [named for named in self._paths if named.name == path]
        for candidate in candidates:
            try:
                target = candidate.resolve(strict=True)
            except (OSError, ValueError, RuntimeError):
                continue
            inside = [
                target.relative_to(folder) for folder in request.data_dirs if target.is_relative_to(folder)
            ]
            if target in self._paths or any(not re.search(r"(?:^|/)\.", rest.as_posix()) for rest in inside):
                return target
        raise Mistake("you may read only the files and folders that the user named.")

    async def _excerpt(self, documents: list[Document], location: str) -> str:
        """As much as the setting and the server's speed allow. The whole text is kept for the report."""
        collector, writer = self._collector, self._services.writer
        documents = documents or list(filter(None, [collector.reader.find(location)]))
        if not documents:
            unread = collector.reading.unread.get(location)
            return f"It could not be read: {unread.reason}." if unread else "Nothing was read."
        room = min(self._services.settings.read_url_max_chars // 4, writer.budget // 2)
        shown = await in_thread(self._best_of, documents, room)
        self.seen += shown
        return Evidence(shown).text() or "It holds nothing on the question."

    def _best_of(self, documents: list[Document], budget: int) -> Sequence[Passage]:
        index = Index()
        for document in documents:
            index.add(document)
        finder = dataclasses.replace(self._services.finder, index=index)
        return select(self._task, finder, budget, self._services.writer.scale).shown

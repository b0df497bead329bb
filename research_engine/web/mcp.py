"""The agent as MCP tools. Their caller is a model, so it may read only what the HTTP API may."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import ValidationError

from research_engine.core.addresses import is_url
from research_engine.core.errors import ResearchError, UsageError
from research_engine.core.events import Event
from research_engine.core.records import Depth, Result
from research_engine.core.threads import in_thread
from research_engine.engine.recheck import recheck
from research_engine.engine.request import checked_question
from research_engine.readers.text import clean
from research_engine.runs.files import read_lines
from research_engine.runs.folder import EVENTS
from research_engine.sources.files import read_file
from research_engine.sources.filters import exclusion
from research_engine.sources.searcher import Query
from research_engine.web.backend import Backend
from research_engine.web.offer import Offer, Question, Sources

LONGEST_WAIT = 45  # seconds; many clients give up at 60


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ResearchError as error:
        raise ToolError(str(error)) from None
    except ValidationError as error:
        raise ToolError("; ".join(f"{e['loc'][0]}: {e['msg']}" for e in error.errors()[:5])) from None


def _told(result: Result) -> dict[str, Any]:
    fields = dataclasses.asdict(result)
    fields["claims"] = [claim for claim in fields["claims"] if claim["published"]]
    return {
        name: fields[name] for name in ("id", "status", "answer", "report", "claims", "sources", "unread")
    }


class _Tools:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._settings = backend, backend.settings

    async def research(
        self,
        question: str,
        context: Context,
        depth: Depth = "quick",
        urls: list[str] | None = None,
        library: bool = False,
    ) -> dict[str, Any]:
        """Research a question. Each claim has the exact words of its source; `not_found` is an answer.

        `quick` gives a short answer. `standard` and `deep` write a report, in minutes, which is longer
        than many clients wait: use `start_research` for those.
        """

        def tell(event: Event) -> None:
            self._backend.spawn(context.report_progress(event.seq, message=event.data["message"]))

        with _explained():
            asked = Question(
                question=checked_question(question), depth=depth, urls=urls or [], library=library
            )
            run_id, task = await self._backend.start(await self._backend.request(asked), tell)
            try:
                return _told(await self._backend.outcome(run_id, task))
            finally:
                task.cancel()  # if the client gave up

    async def start_research(
        self,
        question: str,
        depth: Depth = "standard",
        urls: list[str] | None = None,
        library: bool = False,
        categories: list[str] | None = None,
        collections: list[str] | None = None,
    ) -> dict[str, Any]:
        """Start a run and return its `id` at once. Then call `get_research` until it has ended.

        `categories` are the search's, such as `science` or `news`; `collections` are the library's.
        """
        with _explained():
            lists = {"urls": urls or [], "categories": categories or [], "collections": collections or []}
            asked = Question.model_validate(
                {"question": checked_question(question), "depth": depth, "library": library} | lists
            )
            run_id, _ = await self._backend.start(await self._backend.request(asked))
            return {"id": run_id, "status": (await self._backend.state_of(run_id)).status}

    async def get_research(self, id: str, wait_seconds: float = 20) -> dict[str, Any]:
        """A run's result. While its status is `queued` or `running`, its latest step: call this again."""
        with _explained():
            deadline = time.monotonic() + min(wait_seconds, LONGEST_WAIT)
            while (status := (await self._backend.state_of(id)).status) in (
                "queued",
                "running",
            ) and time.monotonic() < deadline:
                await asyncio.sleep(0.25)
            folder = await in_thread(self._backend.folder, id)
            if status in ("queued", "running", "interrupted"):
                steps = [event["data"]["message"] for event in read_lines(folder.path / EVENTS)]
                return {"id": id, "status": status, "step": steps[-1] if steps else ""}
            return _told(await in_thread(folder.result))

    async def stop_research(self, id: str) -> dict[str, Any]:
        """Stop a run. What it has so far is kept."""
        with _explained():
            await self._backend.cancel(id)
            return {"id": id, "status": (await self._backend.state_of(id)).status}

    async def search(self, query: str) -> dict[str, Any]:
        """Search the web. The snippets are leads, not evidence."""
        served = self._backend.offer.sources(Sources(served=False))  # its filters alone
        with _explained():
            self._backend.offer.require_web()
            found = await self._backend.engine.web.search(Query.within(served, checked_question(query)))
        leads = (lead for lead in found.leads if not exclusion(served, lead.location, lead.date))
        return {"results": [lead.summary() for lead in leads], "warning": found.warning or None}

    async def read(self, location: str, start: int = 0) -> dict[str, Any]:
        """Read a public page, or a file in a served folder. Pass `next` as `start` to read on.

        `notes` says what was left out of the text, or is unsure.
        """
        with _explained():
            if is_url(location):
                self._backend.offer.require_web()
                document = await self._backend.engine.pages.read(location)
            else:
                document = await in_thread(read_file, self._backend.offer.path(location), self._settings)
        end = (start := max(start, 0)) + self._settings.read_url_max_chars
        following = end if end < len(document.text) else None
        return {
            "title": document.title,
            "date": document.date,
            "text": document.text[start:end],
            "next": following,
            "notes": list(document.notes),
        }

    async def verify(self, claim: str = "", evidence: str = "", run: str = "") -> dict[str, Any]:
        """Check a `claim` against a text of `evidence`; or check the `run` with this id again."""
        with _explained():
            if not (run or (claim and evidence)):
                raise UsageError("Give a claim with its evidence, or a run's id.")
            _, checker = await self._backend.engine.encoders(lambda _: None)
            if run:
                found = await in_thread(lambda: recheck(self._backend.folder(run), checker))
                return {"ok": not found.problems, "problems": found.problems, "doubts": found.doubts}
            finding = await in_thread(checker.check_text, checked_question(claim), clean(evidence))
        quotes = [passage.quote for passage in finding.evidence]
        return {
            "verdict": finding.verdict,
            "score": finding.score,
            "reason": finding.reason,
            "quotes": quotes,
        }


def mcp_server(offer: Offer) -> MCPServer[None]:
    backend = Backend(offer)

    @contextlib.asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        backend.open()
        try:
            yield
        finally:
            await backend.close()

    server, tools = MCPServer("research-engine", lifespan=lifespan, log_level="WARNING"), _Tools(backend)
    for tool in (
        tools.research,
        tools.start_research,
        tools.get_research,
        tools.stop_research,
        tools.search,
        tools.read,
        tools.verify,
    ):
        server.add_tool(tool)
    return server

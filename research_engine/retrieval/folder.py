"""Search the documents under some folders."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from research_engine.errors import UnreadableError
from research_engine.records import Lead, Unread
from research_engine.retrieval.index import Index
from research_engine.retrieval.passages import wording
from research_engine.sources.files import documents_in, read_file
from research_engine.sources.searcher import Found, Query
from research_engine.threads import in_thread

_PASSAGES_CONSIDERED = 200
_LEADS = 20


class FolderSearcher:
    name = "your folders"
    local = True

    def __init__(self, folders: Sequence[Path]) -> None:
        self.index = Index()
        self._folders = folders
        self.progress: Callable[[str], None] = lambda _: None
        self._unread: list[Unread] | None = None
        self._loading = asyncio.Lock()

    async def search(self, query: Query) -> Found:
        async with self._loading:
            if self._unread is None:
                self._unread = await self._load()
        leads: dict[str, Lead] = {}
        for passage in await in_thread(self.index.search, query.text, _PASSAGES_CONSIDERED):
            source = passage.document
            leads.setdefault(
                source.location, Lead(source.location, source.title, wording(passage), local=True)
            )
        return Found(list(leads.values())[:_LEADS], self._unread, bool(self.index.documents))

    async def _load(self) -> list[Unread]:
        paths = await in_thread(lambda: [path for folder in self._folders for path in documents_in(folder)])
        unread = []
        for number, path in enumerate(paths, 1):
            self.progress(f"Reading file {number} of {len(paths)}: {path.name}")
            try:
                await in_thread(self.index.add, await in_thread(read_file, path))
            except UnreadableError as error:
                unread.append(Unread(str(path), str(error)))
        return unread

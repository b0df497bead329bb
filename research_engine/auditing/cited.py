"""The sources that a report cites. It is someone else's, so its links get no more trust than a page's."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from research_engine.core.addresses import is_url
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Document, Unread
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.retrieval.index import Index
from research_engine.sources.files import read_file

AT_ONCE = 6

ReadPage = Callable[[str], Awaitable[Document]]
FindFile = Callable[[str], Path]


class CitedSources:
    """Each is read once, ahead of its sentences. Each has its own index, so none is taken for a copy."""

    def __init__(self, read_page: ReadPage, find_file: FindFile, settings: Settings) -> None:
        self._read_page, self._find_file, self._settings = read_page, find_file, settings
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._reading: dict[str, asyncio.Task[Index | Unread]] = {}

    def begin(self, targets: Iterable[str]) -> list[asyncio.Task[Index | Unread]]:
        addresses = dict.fromkeys(target.partition("#")[0] for target in targets)
        for address in addresses:
            if address not in self._reading:
                self._reading[address] = asyncio.create_task(self._read(address))
        return [self._reading[address] for address in addresses]

    def stop(self) -> None:
        for task in self._reading.values():
            task.cancel()

    async def _read(self, address: str) -> Index | Unread:
        if address.startswith("["):
            return Unread(address, "the report lists no address for it")
        async with self._turns:
            try:
                if is_url(address):
                    document = await self._read_page(address)
                else:
                    name = (
                        url2pathname(urlsplit(address).path) if address[:5] == "file:" else unquote(address)
                    )
                    document = await in_thread(lambda: read_file(self._find_file(name), self._settings))
            except (UnreadableError, ValueError) as error:
                return Unread(address, str(error))
            await in_thread((index := Index()).add, document)
            return index


def in_folder(folder: Path) -> FindFile:
    def find(name: str) -> Path:
        try:  # strictly, or the links that follow a loop of links would stay unresolved
            path = (folder / name).resolve(strict=True)
        except (OSError, RuntimeError, ValueError):
            raise UnreadableError("there is no such file in the report's folder") from None
        if not path.is_relative_to(folder.resolve()):
            raise UnreadableError("a file outside the report's folder is not read")
        return path

    return find

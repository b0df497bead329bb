"""Search a Kiwix archive. Its own search wants every word, so a question is asked in ever smaller parts."""

import itertools
from collections.abc import Iterator

from research_engine.core.errors import ServiceError, UnreadableError
from research_engine.core.records import Document, Lead
from research_engine.core.threads import in_thread
from research_engine.retrieval.language import COMMON_WORDS, detect
from research_engine.retrieval.words import STOP_WORDS, names, terms
from research_engine.sources.searcher import Found, Query
from research_engine.sources.zim import ZimArchive

LEADS = 12
MOST_WORDS = 10


class ZimSearcher:
    local = True

    def __init__(self, archive: ZimArchive) -> None:
        self.name = str(archive.path)
        self._archive = archive

    async def search(self, query: Query) -> Found:
        try:
            return Found(await in_thread(self._leads, query.text))
        except (RuntimeError, UnreadableError) as error:
            raise ServiceError(f"Cannot search {self._archive.path} ({error}). Download it again.") from None

    async def read(self, lead: Lead) -> Document:
        return await in_thread(self._archive.article, lead.location.removeprefix(f"{self._archive.path}#"))

    def _leads(self, question: str) -> list[Lead]:
        entries: dict[str, None] = {}
        for entry in self._entries(question):
            entries[entry] = None
            if len(entries) == LEADS:
                break
        location = f"{self._archive.path}#"
        return [Lead(location + e, *self._archive.preview(e), local=True, archive=self.name) for e in entries]

    def _entries(self, question: str) -> Iterator[str]:
        archive, little = self._archive, STOP_WORDS | COMMON_WORDS.get(detect(question), frozenset())
        words = [
            word for word in (w.strip('.,;:?!"“”()').removesuffix("'s") for w in question.split()) if word
        ]
        content = [word for word in words if word.lower() not in little][:MOST_WORDS]
        # An article whose title stands in the question, the longest first.
        for length in range(min(6, len(words)), 0, -1):
            for phrase in (words[at : at + length] for at in range(min(len(words) - length + 1, 30))):
                if phrase[-1] in content and (phrase[0] in content or phrase[0].istitle()):
                    title = " ".join(phrase)
                    for entry in archive.with_title(title[0].upper() + title[1:], 3):
                        if terms(archive.preview(entry)[0].partition(" (")[0]) <= terms(question):
                            yield entry
        for dropped in range(min(3, len(content)) if archive.has_full_text else 0):
            for kept in itertools.combinations(content, len(content) - dropped):
                yield from archive.with_words(" ".join(kept), LEADS // (1 + 2 * dropped))
        for name in [*names(question), *content]:
            yield from archive.with_title(name, 3)

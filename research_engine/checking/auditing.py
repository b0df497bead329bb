"""Check anyone's cited Markdown against the sources that it names."""

import dataclasses
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import unquote

from research_engine.checking.checker import Checker
from research_engine.checking.citations import cited_sentences
from research_engine.core.addresses import is_url
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Audited, Document
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.inference.encoders import Ranker
from research_engine.retrieval.index import Index
from research_engine.retrieval.ranking import best_sentences
from research_engine.sources.files import read_file
from research_engine.sources.pages import Pages


async def audit_report(
    path: Path, markdown: str, settings: Settings, ranker: Ranker, checker: Checker
) -> AsyncIterator[Audited]:
    indexes: dict[Document, Index] = {}  # one each, so that two versions of a page are not taken for copies
    read: dict[str, Document | str] = {}
    pages = Pages(settings)
    for sentence in await in_thread(cited_sentences, markdown):
        for target in sentence.targets:
            if target not in read:
                try:
                    read[target] = source = await _cited_source(target, path.parent, settings, pages)
                    await in_thread(indexes.setdefault(source, Index()).add, source)
                except UnreadableError as error:
                    read[target] = f"{target}: {error}"
        outcomes = [read[target] for target in sentence.targets]
        documents = [outcome for outcome in outcomes if isinstance(outcome, Document)]
        unread = "; ".join(outcome for outcome in outcomes if isinstance(outcome, str))
        if not documents:
            yield Audited(sentence.text, "unread" if unread else "uncited", reason=unread)
            continue
        evidence = []
        for document in documents:
            evidence += await in_thread(best_sentences, sentence.text, indexes[document], ranker)
        finding = await in_thread(checker.check, sentence.text, evidence)
        reason = "; ".join(filter(None, [finding.reason, unread]))
        yield Audited.of(dataclasses.replace(finding, reason=reason))


async def _cited_source(target: str, beside: Path, settings: Settings, pages: Pages) -> Document:
    """The report is someone else's, so its links get no more trust than a page's."""
    if is_url(target):
        return await pages.read(target)
    if target.startswith("["):
        raise UnreadableError("the report lists no address for it")
    try:  # strictly, or the links that follow a loop of links would stay unresolved
        path = (beside / unquote(target.partition("#")[0])).resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise UnreadableError("there is no such file in the report's folder") from None
    if not path.is_relative_to(beside.resolve()):
        raise UnreadableError("a file outside the report's folder is not read")
    return await in_thread(read_file, path, settings)

"""What was there to be found when a question was last asked, and so is no news today."""

import contextlib
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from research_engine.core.errors import ResearchError, UnreadableError
from research_engine.core.records import Document, Result
from research_engine.library.records import RecordStore, Scope
from research_engine.runs.folder import RunFolder

INDEXING_TIME = timedelta(days=30)  # a younger page may not have reached the search engines by then


class Earlier:
    """The run that is repeated and, where it met an outage, those that it repeated."""

    def __init__(self, folder: RunFolder, home: Path) -> None:
        self._home = home
        runs = list(_runs(folder))
        self.texts, self._read = set[str](), set[str]()
        for run, result in runs:
            self._read.update(source.location for source in result.sources)
            with contextlib.suppress(UnreadableError):
                self.texts.update(map(run.source_text, result.sources))
        first, result = runs[-1]
        self._began = datetime.fromisoformat(first.started().started)
        self._ended = self._began + timedelta(seconds=result.usage.seconds)

    def passed_over(self, document: Document) -> bool:
        """Whether it was there as it is today, and only ranked too low to be read."""
        if document.location in self._read:  # its words tell, which is surer than any date
            return False
        if document.local:
            return self._was_stored(Path(document.location))
        day = (self._began - INDEXING_TIME).date().isoformat()
        return document.date is not None and document.date < day[: len(document.date)]

    def _was_stored(self, file: Path) -> bool:
        """The library reads a `--data-dir` only after its run has begun."""
        with contextlib.suppress(OSError, ValueError, ResearchError):
            if os.stat(file).st_ctime < self._began.timestamp():
                entries = RecordStore(self._home).entries(Scope(paths=(file,)))
                return any(datetime.fromisoformat(entry.added) <= self._ended for entry in entries)
        return False


def _runs(folder: RunFolder) -> Iterator[tuple[RunFolder, Result]]:
    result, seen = folder.result(), set[Path]()
    with contextlib.suppress(UnreadableError):  # those before it may have been deleted
        while folder.path not in seen:
            seen.add(folder.path)
            before = folder.started().request.earlier
            yield folder, result
            if before and (result.search_error or not all(unread.gone for unread in result.unread)):
                result = (folder := RunFolder(Path(before))).result()

"""Files by their own names. Where a file lies means nothing to whoever a report is passed on to."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Collection

from research_engine.core.addresses import is_url
from research_engine.core.records import Change, Quote, Result
from research_engine.core.uploads import is_upload
from research_engine.readers.text import one_line

_PATH = re.compile(r"[/\\]|[A-Za-z]:\\")
# Of a path in a message. A folder's name may hold spaces, but does not end as the words before a path do.
_FOLDER = r"[/\\](?!\s)(?:(?!: )[^/\\\n])++(?<![\s:(“\"`])(?<!\s')"
_FOLDERS = re.compile(rf"(?<![^\s(“\"'`])(?:[A-Za-z]:|\\)?(?:{_FOLDER})+[/\\]")


def base_name(location: str, parts: int = 1) -> str:
    if is_url(location) or not _PATH.match(location):
        return location
    return one_line("/".join(re.split(r"[/\\]", location)[-parts:]))


def file_names(paths: Collection[str]) -> dict[str, str]:
    """Two files of one name are told apart by their folders' names."""
    counts = Counter(map(base_name, paths))
    return {p: base_name(p, 1 + (counts[base_name(p)] > 1 and not is_upload(p))) for p in paths}


def by_file_names(result: Result, which: Callable[[str], bool] = lambda _: True) -> Result:
    """With names for the paths that `which` picks, in messages too. `report` stays as it is."""
    changes = result.changes.items if result.changes else []
    quotes = [quote for change in changes for quote in (*change.quotes_then, *change.quotes_now)]
    locations = {e.location for entries in (result.sources, result.unread, changes, quotes) for e in entries}
    names = file_names([place for place in locations if base_name(place) != place and which(place)])
    paths = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")
    replace = dataclasses.replace

    def named(text: str) -> str:
        text = paths.sub(lambda found: names[found[0]], text)
        return _FOLDERS.sub(lambda found: "" if which(found[0]) else found[0], text)

    def quoted(quotes: list[Quote]) -> list[Quote]:
        return [replace(quote, location=names.get(quote.location, quote.location)) for quote in quotes]

    def item(change: Change) -> Change:
        return replace(
            change,
            location=names.get(change.location, change.location),
            reason=named(change.reason),
            quotes_then=quoted(change.quotes_then),
            quotes_now=quoted(change.quotes_now),
        )

    return replace(
        result,
        folder=base_name(result.folder),
        sources=[
            replace(s, location=names.get(s.location, s.location), on_disk=None) for s in result.sources
        ],
        unread=[
            replace(u, location=names.get(u.location, u.location), reason=named(u.reason))
            for u in result.unread
        ],
        notes=list(map(named, result.notes)),
        error=result.error and named(result.error),
        search_error=result.search_error and named(result.search_error),
        changes=result.changes and replace(result.changes, items=list(map(item, changes)), watched=[]),
    )

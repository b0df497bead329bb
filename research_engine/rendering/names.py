"""Files by their own names. Where a file lies means nothing to whoever a report is passed on to."""

import dataclasses
import re
from collections.abc import Callable

from research_engine.core.addresses import is_url
from research_engine.core.records import Result

_UPLOAD = re.compile(r"[/\\](?:uploads|library-files)[/\\][0-9a-f]{16}[/\\]")
_PATH = re.compile(r"[/\\]|[A-Za-z]:\\")


def base_name(location: str) -> str:
    return location if is_url(location) or not _PATH.match(location) else re.split(r"[/\\]", location)[-1]


def is_upload(location: str) -> bool:
    """The server chose its path, which nobody else knows it by."""
    return bool(_PATH.match(location) and _UPLOAD.search(location))


def by_file_names(result: Result, which: Callable[[str], bool] = lambda _: True) -> Result:
    """With names for the paths that `which` picks, in messages too. `report` stays as it is."""
    changes = result.changes.items if result.changes else []
    locations = {entry.location for entries in (result.sources, result.unread, changes) for entry in entries}
    names = {place: base_name(place) for place in locations if base_name(place) != place and which(place)}
    if not names:
        return result
    paths = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))

    def named(text: str) -> str:
        return paths.sub(lambda found: names[found[0]], text)

    replace = dataclasses.replace
    items = [replace(change, location=names.get(change.location, change.location)) for change in changes]
    return replace(
        result,
        folder=base_name(result.folder),
        sources=[replace(s, location=names.get(s.location, s.location)) for s in result.sources],
        unread=[replace(u, location=names.get(u.location, u.location)) for u in result.unread],
        notes=list(map(named, result.notes)),
        error=result.error and named(result.error),
        changes=result.changes and replace(result.changes, items=items),
    )

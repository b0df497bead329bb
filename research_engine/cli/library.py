"""`research ingest` and `research library`."""

import argparse
import contextlib
import dataclasses
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from research_engine.cli import NOT_FOUND, printable, say, whereabouts
from research_engine.core.errors import ServiceError, UsageError
from research_engine.core.settings import Settings
from research_engine.library import collected
from research_engine.library.cached import CACHED, cached_folders
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.memory import MEMORIES
from research_engine.library.records import Scope
from research_engine.library.sync import Changes, Progress, sync
from research_engine.sources.files import existing


def run(args: argparse.Namespace) -> int:
    with contextlib.closing(Library(Settings.load())) as library:
        if args.command == "ingest":
            return _ingest(library, args.paths, args.collections, embed=not args.no_embed, as_json=args.json)
        if args.action == "reindex":
            if args.words or args.collections or args.memory or args.cached:
                raise UsageError("`research library reindex` takes the whole library. Leave out the rest.")
            return _reindex(library, args.json)
        if args.action in ("collect", "uncollect", "rename", "collections"):
            return _collections(library, args.action, args.words, args.json)
        scope = collected.scope_of(args.collections, library.record_store.database)
        scope = MEMORIES if args.memory else CACHED if args.cached else scope
        if args.action == "list":
            return _list(library, scope, args.json)
        if not args.words:
            raise UsageError(f"Say what to {args.action}. See `research library --help`.")
        if args.action == "search":
            return _search(library, scope, " ".join(args.words), args.limit, args.json)
        library.remove(entries := library.find(args.words, Scope() if scope == DOCUMENTS else scope))
        print(
            json.dumps({"removed": len(entries)})
            if args.json
            else f"Removed {len(entries)} from the library."
        )
        return 0


def _ingest(library: Library, paths: list[Path], names: list[str], *, embed: bool, as_json: bool) -> int:
    roots = [existing(path) for path in paths] or library.record_store.roots()
    if names and not paths:
        raise UsageError(
            "Name the files or folders for the collection: research ingest PATH… --collection NAME"
        )
    for name in names:
        collected.collect(name, roots, library.record_store.database)
    if not (roots or library.record_store.entries(MEMORIES)):
        raise UsageError("Name a file or a folder: research ingest PATH…")
    library.record_store.add_roots(roots)
    with _bar("Reading") as progress:
        named = roots if paths else ()
        changes = sync(library.record_store, roots, "documents", library.settings, progress, named=named)
    _tell(changes, as_json)
    status = 1 if changes.unread and not (changes.added or changes.changed or changes.unchanged) else 0
    if paths and not (any(_counts(changes).values()) or changes.warnings):
        raise UsageError("There is no document there. `research ingest --help` lists the formats.")
    try:
        if embed:
            with _bar("Embedding (keyword search works already)") as progress:
                library.embed([DOCUMENTS, MEMORIES], progress, say)
    except ServiceError as error:
        say(f"{error} Keyword search works, and the next `research ingest` embeds what is left.")
        status = (
            error.exit_status if library.settings.embed_base_url or library.settings.qdrant_url else status
        )
    if as_json:
        print(json.dumps(dataclasses.asdict(changes)))
    return status


def _reindex(library: Library, as_json: bool) -> int:
    with contextlib.ExitStack() as shown:
        bars: dict[str, Progress] = {}

        def progress(phase: str, done: int, total: int) -> None:
            if phase not in bars:
                shown.close()
                bars[phase] = shown.enter_context(_bar(phase))
            bars[phase](done, total)

        changes = library.reindex(progress)
    _tell(changes, as_json)
    if as_json:
        print(json.dumps(dataclasses.asdict(changes)))
    is_served = library.settings.embed_base_url or library.settings.qdrant_url
    return ServiceError.exit_status if changes.warnings and is_served else 0


def _counts(changes: Changes) -> dict[str, int]:
    counts = {name: value for name, value in vars(changes).items() if isinstance(value, int)}
    return counts | {"unread": len(changes.unread)}


def _tell(changes: Changes, as_json: bool) -> None:
    unread = (f"Could not read {u.location}: {u.reason}" for u in changes.unread)
    for line in filter(None, [*changes.warnings, *changes.notes, *unread, changes.not_read]):
        say(line)
    if not as_json:
        print(
            ", ".join(f"{count:,} {name}" for name, count in _counts(changes).items()), end=".\n", flush=True
        )


def _collections(library: Library, action: str, words: list[str], as_json: bool) -> int:
    if action == "rename":
        if len(words) != 2:
            raise UsageError("Name a collection and its new name: research library rename NAME NEW_NAME")
        collected.rename(words[0], words[1], library.record_store.database)
    elif action != "collections":
        if len(words) < 1 + (action == "collect"):
            raise UsageError(
                f"Name a collection and its documents: research library {action} NAME PATH_OR_ID…"
            )
        by_id = {str(entry.id): entry.location for entry in library.find(words[1:], DOCUMENTS)}
        paths = [Path(by_id.get(word, word)).expanduser().resolve() for word in words[1:]]
        (collected.collect if action == "collect" else collected.uncollect)(
            words[0], paths, library.record_store.database
        )
    sizes = collected.sizes(library.record_store)
    lines = [f"{count:>5}  {printable(name)}" for name, count in sizes.items()]
    print(json.dumps(sizes) if as_json else "\n".join(lines) or "There is no collection.")
    return 0


@contextlib.contextmanager
def _bar(label: str) -> Iterator[Progress]:
    """A bar on a terminal, else a line every ten seconds. Neither appears when there is nothing to do."""
    with contextlib.ExitStack() as stack:
        bar, spoke = None, 0.0

        def progress(done: int, total: int) -> None:
            nonlocal bar, spoke
            if sys.stderr.isatty():
                from rich import console
                from rich import progress as bars

                if bar is None:
                    columns = (*bars.Progress.get_default_columns(), bars.MofNCompleteColumn())
                    bar = stack.enter_context(
                        bars.Progress(*columns, console=console.Console(stderr=True), transient=True)
                    )
                    bar.add_task(label, total=total)
                bar.update(bar.task_ids[0], completed=done, total=total)
            elif time.monotonic() - spoke > 10:
                spoke = time.monotonic()
                say(f"{label}: {done:,} of {total:,}")

        yield progress


def _list(library: Library, scope: Scope, as_json: bool) -> int:
    entries = library.record_store.entries(scope)
    if as_json:
        print(json.dumps([entry.summary() for entry in entries]))
    elif not entries:
        say("It is empty. `research ingest PATH` adds documents; RESEARCH_PERSIST_MEMORY=1 keeps research.")
    for entry in [] if as_json else entries:
        about = f"unread: {entry.error}" if entry.error else entry.title
        print(f"{entry.id:>5}  {printable(entry.location)}  {printable(about)}")
    for folder, files in (cached_folders(library.record_store) if scope == DOCUMENTS else {}).items():
        line = f"cache  {printable(str(folder))}  the text of {files:,} of its files, kept for --data-dir"
        (say if as_json else print)(line)
    return 0


def _search(library: Library, scope: Scope, query: str, limit: int, as_json: bool) -> int:
    from research_engine.library.results import ranked_results

    results = ranked_results(library, query, scope, limit, say)
    if as_json:
        print(json.dumps([dataclasses.asdict(result) for result in results]))
    for number, found in enumerate([] if as_json else results, 1):
        origin = whereabouts(found.location, found.place, found.page)
        lines = (f"{number}. {found.heading}", origin, found.text[:300])
        print(*map(printable, lines), sep="\n   ", end="\n\n")
    if not results:
        say("Nothing in the library matches. Try other words, or `research ingest` more.")
    return 0 if results else NOT_FOUND

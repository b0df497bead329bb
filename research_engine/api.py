"""The Python API."""

import asyncio
import dataclasses
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

from research_engine.core.events import Listener
from research_engine.core.records import Depth, Mode, ReportPlan, Request, Result
from research_engine.core.settings import Settings
from research_engine.engine import Engine, Job
from research_engine.engine.request import settle


def research(
    question: str,
    *,
    depth: Depth = "standard",
    mode: Mode | None = None,
    files: Iterable[str | PathLike[str]] = (),
    data_dirs: Iterable[str | PathLike[str]] = (),
    urls: Iterable[str] = (),
    zims: Iterable[str | PathLike[str]] = (),
    library: bool = False,
    web: bool | None = None,
    sites: Iterable[str] = (),
    exclude_sites: Iterable[str] = (),
    since: str | None = None,
    language: str | None = None,
    words: int | None = None,
    rounds: int | None = None,
    threshold: float = Request.threshold,
    categories: Iterable[str] = (),
    engines: Iterable[str] = (),
    collections: Iterable[str] = (),
    review_plan: Callable[[ReportPlan], ReportPlan] | None = None,
    out: str | PathLike[str] | None = None,
    settings: Settings | None = None,
    on_event: Listener | None = None,
) -> Result:
    """Research a question. The arguments are the flags of `research ask`.

    "Not found" is a result. Bad input or an unavailable service raises a `ResearchError`.
    """
    settings = settings or Settings.load()
    request = Request(
        question=question,
        depth=depth,
        mode=mode or settings.mode,
        files=tuple(map(Path, _several(files))),
        data_dirs=tuple(map(Path, _several(data_dirs))),
        urls=_several(urls),
        zims=tuple(map(Path, _several(zims))),
        library=library,
        memory=settings.persist_memory,
        web=web,
        sites=_several(sites),
        exclude_sites=_several(exclude_sites),
        since=since,
        language=language,
        words=words,
        rounds=rounds,
        threshold=threshold,
        categories=_several(categories),
        engines=_several(engines),
        collections=_several(collections),
    )

    async def work() -> Result:
        async with Engine(settings) as engine:
            asked, listener = settle(request), on_event or (lambda _: None)
            if review_plan:
                asked = settle(
                    dataclasses.replace(request, plan=review_plan(await engine.plan(asked, listener)))
                )
            return await Job(engine).start(asked, Path(out) if out else None, listener)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # as in a notebook
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work()).result()
    return asyncio.run(work())


def _several(values: Iterable[str | PathLike[str]]) -> tuple[str, ...]:
    return tuple(map(str, [values] if isinstance(values, str | PathLike) else values))

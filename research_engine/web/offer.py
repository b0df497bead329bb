"""What a server lets its callers read: the sources it was started with, its uploads, and public pages."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from research_engine.core.errors import FieldError, ForbiddenError, UsageError
from research_engine.core.records import Depth, ReportPlan, Request
from research_engine.core.settings import Settings
from research_engine.core.uploads import ATTACHED, LIBRARY_FILES
from research_engine.engine.request import MAX_QUESTION_CHARS, settle, settle_sources
from research_engine.runs.folder import storable
from research_engine.sources.fetcher import allowed_hosts
from research_engine.web.uploads import Uploads

Names = Annotated[list[Annotated[str, Field(max_length=2000)]], Field(max_length=50)]
MOST_UPLOADS = 500
_TYPED_IN = ("rounds", "words", "language", "since", "sites", "exclude_sites")  # each is checked alone first
UploadIds = Annotated[list[Annotated[str, Field(max_length=2000)]], Field(max_length=MOST_UPLOADS)]


class Sources(BaseModel):
    """Naming none means those that the server was started with, or else the web."""

    model_config = ConfigDict(extra="forbid")

    web: bool | None = None
    library: bool = False
    served: bool | None = Field(default=None, description="Use the sources that the server was started with.")
    uploads: UploadIds = Field(default=[], description="Ids from `POST /api/uploads`.")
    files: Names = Field(default=[], description="Files within the served folders.")
    data_dirs: Names = Field(default=[], description="Folders within the served folders.")
    urls: Names = Field(default=[], description="Public pages, or those of `FETCH_ALLOW_HOSTS`.")
    sites: Names = []
    exclude_sites: Names = []
    since: str | None = Field(default=None, max_length=40)
    categories: Names = Field(default=[], description="SearXNG's, such as `science`, `news` or `it`.")
    engines: Names = Field(default=[], description="SearXNG's, such as `arxiv`.")
    collections: Names = Field(default=[], description="Search only these collections of the library.")


class Question(Sources):
    question: str = Field(max_length=MAX_QUESTION_CHARS)
    depth: Depth = "standard"
    mode: Literal["plan_a", "agent", "legacy"] | None = None
    language: str | None = Field(default=None, max_length=40)
    words: int | None = None
    rounds: int | None = None
    threshold: float = Request.threshold
    plan: ReportPlan | None = Field(default=None, description="From `POST /api/plan`, changed as you like.")


def source_names(request: Request) -> list[str]:
    """For a person to see, apart from the web."""
    names = [path.name for path in (*request.files, *request.data_dirs, *request.zims)]
    pages = f"{len(request.urls)} page" + "s" * (len(request.urls) > 1)
    library = list(request.collections) or ["the library"] * request.library
    return [*names, *[pages] * bool(request.urls), *library]


class Offer:
    def __init__(self, flags: Request, settings: Settings) -> None:
        """`flags` holds the source flags of the command. Its URLs were typed, so their hosts are allowed."""
        self.served = dataclasses.replace(settle_sources(flags, default_folder=False), since=flags.since)
        hosts = (allowed_hosts(url, settings, typed=True) for url in flags.urls)
        self.settings = dataclasses.replace(
            settings, fetch_allow_hosts=settings.fetch_allow_hosts.union(*hosts)
        )
        self.uploads = Uploads(settings.home / ATTACHED)
        self.library_files = Uploads(settings.home / LIBRARY_FILES)

    def request(self, asked: Question) -> Request:
        for field in _TYPED_IN:
            try:
                settle(Request("A question", remote=True, **asked.model_dump(include={field})))
            except UsageError as error:
                raise FieldError(str(error), field) from None
        method = asked.model_dump(include=set(Question.model_fields) - set(Sources.model_fields))
        method["plan"] = asked.plan
        method["mode"] = asked.mode or self.settings.mode
        return settle(dataclasses.replace(self.sources(asked), **method))

    def sources(self, asked: Sources) -> Request:
        named = bool(
            asked.uploads
            or asked.files
            or asked.data_dirs
            or asked.urls
            or asked.library
            or asked.collections
        )
        base = self.served if (not named if asked.served is None else asked.served) else Request("")
        if asked.web or asked.urls:
            self.require_web()
        request = Request(
            "?",
            files=(*base.files, *map(self.uploads.path, asked.uploads), *map(self.path, asked.files)),
            data_dirs=(*base.data_dirs, *map(self.path, asked.data_dirs)),
            urls=(*base.urls, *asked.urls),
            zims=base.zims,
            library=base.library or asked.library,
            web=False if self.served.web is False else base.web if asked.web is None else asked.web,
            sites=tuple(asked.sites) or self.served.sites,
            exclude_sites=(*self.served.exclude_sites, *asked.exclude_sites),
            since=asked.since or self.served.since,
            categories=tuple(asked.categories) or self.served.categories,
            engines=tuple(asked.engines) or self.served.engines,
            collections=tuple(asked.collections) or base.collections,
            memory=self.settings.persist_memory,
            remote=True,
        )
        return settle_sources(request, default_folder=False)

    def path(self, name: str | Path) -> Path:
        """The refusal is the same whether or not the path exists."""
        served = self.served
        folders = (*served.data_dirs, self.uploads.folder, self.library_files.folder)
        for candidate in (Path(name), *(folder / name for folder in served.data_dirs)):
            try:
                path = candidate.resolve(strict=True)
            except (OSError, ValueError, RuntimeError):
                continue
            inside = (path.relative_to(f).parts for f in folders if path.is_relative_to(f))
            is_store = path in folders[-2:]
            if path in (*served.files, *served.zims) or (
                not is_store and any(not any(part.startswith(".") for part in parts) for parts in inside)
            ):
                return path
        raise ForbiddenError(
            f"{Path(name).name} is not among this server's files. Upload it, or serve its folder."
        )

    def require_web(self) -> None:
        if self.served.web is False:
            raise ForbiddenError("This server was started with --no-web, so it reads nothing from the web.")

    def check(self, request: Request) -> None:
        """A request that was made elsewhere may name what this server does not offer."""
        if request.web or not set(request.urls) <= set(storable(self.served).urls):
            self.require_web()
        for path in (*request.files, *request.data_dirs, *request.zims):
            self.path(path)

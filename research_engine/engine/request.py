"""Check a request before any work starts, and settle where it will look."""

import dataclasses
import datetime
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter, ValidationError

from research_engine.core.addresses import is_url
from research_engine.core.errors import UnreadableError, UsageError
from research_engine.core.records import Depth, Mode, ReportPlan, Request
from research_engine.readers.bundle import counted
from research_engine.readers.file import MAX_FILE_BYTES
from research_engine.readers.text import one_line
from research_engine.retrieval.language import NAMES
from research_engine.sources.files import documents_in, existing

MAX_QUESTION_CHARS = 4000
MOST_SECTIONS = 12
MOST_SEARCHES = 10
DEFAULT_FOLDER = Path("data")


def settle(request: Request) -> Request:
    """The request with a clean question, absolute paths, and `web` decided."""
    question = checked_question(request.question)
    if request.depth not in get_args(Depth):
        raise UsageError(f"The depth must be one of {', '.join(get_args(Depth))}, not {request.depth!r}.")
    _check_numbers(request)
    web = not request.names_a_source if request.web is None else request.web
    request = settle_sources(request, default_folder=not request.remote)
    if not (web or request.names_a_source or request.memory):
        raise UsageError("There is nowhere to look. Give a source with --file or --library, or allow --web.")
    language = request.language and _checked_language(request.language)
    if request.plan:
        require_plannable(request)
    plan = request.plan and _checked_plan(request.plan)
    return dataclasses.replace(
        request, question=question, web=web, mode=_checked_mode(request.mode), language=language, plan=plan
    )


def plan_from(fields: object) -> ReportPlan:
    try:
        return _checked_plan(TypeAdapter(ReportPlan).validate_python(fields))
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"The plan's {'.'.join(map(str, first['loc']))}: {first['msg']}. Correct it."
        ) from None


def require_plannable(request: Request) -> None:
    if request.depth == "quick" or request.mode != "plan_a":
        raise UsageError(
            "Only a report by the planner has a plan. Choose standard or deep depth, and not the agent mode."
        )


def _checked_plan(plan: ReportPlan) -> ReportPlan:
    sections, searches, compared = (
        tuple(dict.fromkeys(filter(None, (one_line(line)[:300] for line in lines))))
        for lines in (plan.sections, plan.searches, plan.compared)
    )
    if not (0 < len(sections) <= MOST_SECTIONS and len(searches) <= MOST_SEARCHES and len(compared) <= 6):
        raise UsageError(
            f"A plan has 1 to {MOST_SECTIONS} sections, and at most {MOST_SEARCHES} searches and 6 "
            "things compared."
        )
    if not (0 <= plan.words <= 10_000 and 0 <= plan.points <= 50):
        raise UsageError("A plan may ask for at most 10,000 words and 50 points.")
    return dataclasses.replace(
        plan,
        question=checked_question(plan.question),
        sections=sections,
        searches=searches,
        compared=compared,
        categories=_search_names(plan.categories),
        form="explanation" if plan.form in ("fact", "summary") else plan.form,
        audience=one_line(plan.audience)[:80],
    )


def _search_names(given: Sequence[str]) -> tuple[str, ...]:
    names = (one_line(name).lower() for text in given for name in text.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def settle_sources(request: Request, *, default_folder: bool) -> Request:
    folders = tuple(dict.fromkeys(map(_checked_folder, request.data_dirs)))
    has_nowhere = request.web is False and not request.names_a_source
    if default_folder and has_nowhere and any(documents_in(DEFAULT_FOLDER)):
        folders = (DEFAULT_FOLDER.resolve(),)
    return dataclasses.replace(
        request,
        files=tuple(dict.fromkeys(map(_checked_file, request.files))),
        data_dirs=folders,
        urls=tuple(map(checked_url, request.urls)),
        zims=tuple(dict.fromkeys(map(existing, request.zims))),
        sites=tuple(_checked_site(site, "--site") for site in request.sites),
        exclude_sites=tuple(_checked_site(site, "--exclude-site") for site in request.exclude_sites),
        categories=_search_names(request.categories),
        engines=_search_names(request.engines),
        library=request.library or bool(request.collections),
        since=request.since and _checked_date(request.since),
    )


def checked_question(text: str) -> str:
    if len(text) > MAX_QUESTION_CHARS:
        raise UsageError(too_long(text))
    if not any(map(str.isalnum, text)):
        raise UsageError('The question is empty. Try one such as "Who designed the Brooklyn Bridge?"')
    return one_line(text)


def too_long(question: str) -> str:
    return (
        f"The question has {len(question):,} characters and the limit is {MAX_QUESTION_CHARS:,}. "
        "Put long material in a file and pass it with --file."
    )


def checked_url(url: str) -> str:
    """The URL is not shown in the error, since it may hold a password."""
    if not is_url(url):
        raise UsageError(
            "An address must look like https://host/path, with any password percent-encoded. For a file "
            "use --file."
        )
    return url


def _check_numbers(request: Request) -> None:
    for name, (low, high) in {"words": (20, 10_000), "rounds": (0, 10), "threshold": (0, 10)}.items():
        if (value := getattr(request, name)) is not None and not low <= value <= high:
            raise UsageError(f"--{name} must be from {low} to {high:,}, not {value}.")


def _checked_mode(mode: str) -> Mode:
    if mode not in ("plan_a", "agent", "legacy"):
        raise UsageError(f"The mode must be plan_a or agent, not {mode!r}.")
    return "plan_a" if mode == "plan_a" else "agent"


def _checked_site(text: str, flag: str) -> str:
    site = re.fullmatch(r"(?:https?://)?(?:\*?\.)?([\w.-]+(?::\d+)?)(/[^\s?#]*)?", text.strip(), re.I)
    if site is None:
        raise UsageError(
            f"{text!r} is not a site. Give {flag} one such as example.org, and repeat the flag for more."
        )
    return site[1].lower() + (site[2] or "").rstrip("/")


def _checked_date(text: str) -> str:
    """A date, a year, a month, or a span such as `week` or `30d`."""
    text = text.strip().lower()
    try:
        if span := re.fullmatch(r"(\d*) ?(?:(d)(?:ays?)?|(w)(?:eeks?)?|(m)(?:onths?)?|(y)(?:ears?)?)", text):
            days = int(span[1] or 1) * {"d": 1, "w": 7, "m": 31, "y": 366}[span[span.lastindex or 0]]
            return (datetime.date.today() - datetime.timedelta(days)).isoformat()
        return datetime.date.fromisoformat(text + "-01" * (2 - text.count("-"))).isoformat()
    except (ValueError, OverflowError):
        raise UsageError(
            f"--since takes a date such as 2024-05-31 or 2024, or a span such as 30d, not {text!r}."
        ) from None


def _checked_language(text: str) -> str:
    wanted = re.split("[-_]", text.strip().lower())[0]
    for code, name in NAMES.items():
        if wanted in (code, name.lower()):
            return code
    raise UsageError(f"--language takes one of {', '.join(NAMES)}, or its English name, not {text!r}.")


def _checked_file(given: Path) -> Path:
    path = existing(given)
    if path.is_dir():
        raise UsageError(f"{given} is a folder. Use --data-dir for it.")
    if path.suffix.lower() == ".zim":
        raise UsageError(f"{given} is an archive. Use --zim for it.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(f"{given} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return path


def _checked_folder(given: Path) -> Path:
    path = existing(given)
    if not path.is_dir():
        raise UsageError(f"{given} is a file. Use --file for it.")
    if not any(documents_in(path, others := Counter[str]())):
        only = f", only {counted(others)}" * bool(others)
        raise UnreadableError(
            f"{given} holds no document in a format that can be read{only}. Name another folder."
        )
    return path

"""A finished run in other formats."""

import contextlib
import dataclasses
from typing import Literal

from research_engine.core.errors import ConflictError, ServiceError, UnreadableError
from research_engine.core.records import Result
from research_engine.core.settings import Settings
from research_engine.core.threads import in_thread
from research_engine.rendering import references, sheets
from research_engine.rendering.markdown import render
from research_engine.rendering.names import by_file_names
from research_engine.runs.folder import RunFolder
from research_engine.sources.browser import blank_page

Format = Literal[
    "md", "markdown", "json", "html", "docx", "pdf", "csv", "xlsx", "bib", "bibtex", "ris", "csl"
]

ALIASES = {"markdown": "md", "bibtex": "bib"}
MEDIA_TYPES = {
    "md": "text/markdown",
    "json": "application/json",
    "html": "text/html",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "pdf": "application/pdf",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "bib": "application/x-bibtex",
    "ris": "application/x-research-info-systems",
    "csl": "application/vnd.citationstyles.csl+json",
}


def file_name(stem: str, suffix: str) -> str:
    return f"{stem}.{suffix}" + ".json" * (suffix == "csl")


async def export(folder: RunFolder, suffix: str, settings: Settings) -> bytes:
    if suffix != "pdf":
        return await in_thread(_written, folder, suffix)
    page = await in_thread(_written, folder, "html")
    try:
        async with blank_page(settings) as tab:
            await tab.set_content(page.decode())
            return await tab.pdf(format="A4", prefer_css_page_size=True, tagged=True, outline=True)
    except ServiceError as error:
        raise ServiceError(f"Cannot make a PDF: {error}. Or export HTML and print that.") from None


def _passed_on(result: Result) -> Result:
    """The stored report stays, in the wording of its release, unless it names a path or lacks the changes."""
    named = by_file_names(result)
    report = render(named)
    return dataclasses.replace(named, report=report) if result.changes or report != render(result) else named


def _accessed(folder: RunFolder) -> str:
    with contextlib.suppress(UnreadableError):  # a result may have been passed on without its request
        return folder.started().started[:10]
    return ""


def _written(folder: RunFolder, suffix: str) -> bytes:
    result = _passed_on(folder.result())
    if suffix == "docx":
        from research_engine.rendering.docx import to_docx

        return to_docx(result)
    if suffix == "html":
        from research_engine.rendering.html import standalone

        return standalone(result, {s.id: folder.source_text(s) for s in result.cited_sources}).encode()
    if tabulate := {"csv": sheets.to_csv, "xlsx": sheets.to_xlsx}.get(suffix):
        return tabulate(result)
    if write := {"bib": references.to_bibtex, "ris": references.to_ris, "csl": references.to_csl}.get(suffix):
        if not result.cited_sources:
            raise ConflictError("The report cites no source, so there are no references to export.")
        return write(result.cited_sources, _accessed(folder)).encode()
    return (result.report if suffix == "md" else f"{result.to_json(indent=2)}\n").encode()

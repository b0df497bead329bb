"""What Word, PowerPoint and Excel files share: their properties, and the links between their parts."""

import dataclasses
import posixpath

from research_engine.readers.extract import Extract, authors_in
from research_engine.readers.file import File

_PLACEHOLDERS = {"openpyxl", "python-docx", "word document", "powerpoint presentation", "user", "unknown"}


def linked_parts(file: File, part: str) -> dict[str, str]:
    """The members that a part refers to, by the ids that it knows them by."""
    folder, name = posixpath.split(part)
    if (links := f"{folder}/_rels/{name}.rels") not in file.archive.NameToInfo:
        return {}
    targets = {link.get("Id"): posixpath.join(folder, link.get("Target", "")) for link in file.xml(links)}
    return {key: posixpath.normpath(target).lstrip("/") for key, target in targets.items()}


def with_properties(extract: Extract, file: File) -> Extract:
    if "docProps/core.xml" not in file.archive.namelist():
        return extract
    core = file.xml("docProps/core.xml")
    title, creator = (
        "" if (value := core.findtext(f"{{*}}{name}", "")).lower() in _PLACEHOLDERS else value
        for name in ("title", "creator")
    )
    return dataclasses.replace(extract, title=title or extract.title, authors=authors_in(creator))

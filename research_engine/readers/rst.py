"""reStructuredText, through docutils. Sphinx's directives and roles keep their text."""

import itertools
import re

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives

from research_engine.readers.extract import Extract, authors_in, doi_in, year_in
from research_engine.readers.file import File
from research_engine.readers.html import whole_page
from research_engine.readers.looks import shown
from research_engine.readers.text import clean

_ROLE = re.compile(r":(?!su[pb](?:script)?:)[\w+:.-]{1,40}:`[~!]?([^`<]{1,300}?)(?:\s*<[^`]{1,300}>)?`")
_STRIKE = re.compile(r":(?:strike|strikethrough|del):`([^`]{1,2000})`")
_DIRECTIVE = re.compile(r"^ *\.\. ([\w:-]+):: ?", re.M)
_OPTION = re.compile(r":[\w-]+:(?: |$)|$")
# Docutils looks for a link from each letter of a word on, so it gets a stand-in for a very long one.
_LONG_WORD = re.compile(r"(?<!\S)(?=\S*?\w)\S{2000,}|\ue0f8")
_OWN = {"table", "list-table", "image", "replace", "math", "raw", "include", "contents", "csv-table"}
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode"}
_PROSE = {"note", "warning", "tip", "hint", "important", "caution", "attention", "danger", "seealso"}
_SILENT = {
    "role",
    "index",
    "toctree",
    "highlight",
    "currentmodule",
    "module",
    "literalinclude",
    "sectionauthor",
}
_VERSIONS = {"versionadded": "New", "versionchanged": "Changed", "deprecated": "Deprecated"}
_SETTINGS = {
    "file_insertion_enabled": False,  # or a document could read any file or address
    "raw_enabled": False,
    "_disable_config": True,
    "report_level": 5,
    "halt_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "embed_stylesheet": False,
    "math_output": "LaTeX",
    "line_length_limit": 10**9,
}


class _AnyDirective(Directive):
    """Its first line as a term, and its body as the definition."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        opening = self.block_text.partition("\n")[0].partition("::")[2].strip()
        is_prose = self.name in _PROSE  # its text may begin on the first line
        body = self.content[bool(opening) and not is_prose :]
        body = body[sum(1 for _ in itertools.takewhile(_OPTION.match, body)) :]
        if self.name in _SILENT:
            return []
        if self.name in _CODE:
            return [nodes.literal_block(text="\n".join(body))]
        self.state.nested_parse(body, self.content_offset, described := nodes.definition())
        if self.name in _VERSIONS:
            return [
                nodes.paragraph(text=f"{_VERSIONS[self.name]} in version {opening}: {described.astext()}")
            ]
        if is_prose or not opening:
            return list(described.children)
        return [
            nodes.definition_list("", nodes.definition_list_item("", nodes.term(text=opening), described))
        ]


def read(file: File) -> Extract:
    source = _STRIKE.sub(lambda found: shown("struck", found[1], "", file.notes), clean(file.text))
    source = _ROLE.sub(r"``\1``", source)
    long_words = _LONG_WORD.findall(source)
    numbers = itertools.count()
    source = _LONG_WORD.sub(lambda _: f"\ue0f8{next(numbers)}\ue0f8", source)
    for name in set(_DIRECTIVE.findall(source)) - _OWN:
        directives.register_directive(name.lower(), _AnyDirective)
    text = whole_page(
        str(publish_parts(source, writer="html5", settings_overrides=_SETTINGS)["html_body"]), file.notes
    )
    text = re.sub(r"\ue0f8(\d+)\ue0f8", lambda found: long_words[int(found[1])], text)
    fields = {name.lower(): value for name, value in re.findall(r"^:(\w+): +(.+)", source[:3000], re.M)}
    heading = re.search(r"^# (.+)", text[:1000], re.M)
    return Extract(
        text,
        heading[1] if heading else "",
        authors=authors_in(fields.get("author") or fields.get("authors", "")),
        year=year_in(fields.get("date", "")),
        doi=doi_in(fields.get("doi", "")),
    )

"""Markdown, which stays as it was typed, but for what a reader of the rendered page would not see."""

import contextlib
import html
import re
from typing import Any

import yaml
from markdown_it import MarkdownIt

from research_engine.readers.extract import Extract, authors_in, doi_in, year_in
from research_engine.readers.file import File
from research_engine.readers.looks import HIDDEN, LOOK_TAGS, shown
from research_engine.readers.text import one_line, tidy

_FRONT_MATTER = re.compile(r"---\n(.{1,20000}?\n)(?:---|\.\.\.)\n", re.S)
MOST_ALIASES = 20  # each repeats what may be long
_NO_FACTS = set(
    "title author authors date year doi layout slug permalink draft weight cssclass cssclasses".split()
)
_MARKED = re.compile(
    r"(?P<code>(?<!`)(`{1,3})(?!`)[^\n]{1,500}?\2)"
    # A comment that is never closed hides the rest only if it begins a line.
    r"|(?P<comment>^ {0,3}<!--.*?(?:-->|\Z)|<!--(?:(?!<!--).)*?-->|(?<![\w%])%%\s.{0,5000}?%%)"
    r"|~~(?P<tildes>[^\s~](?:[^~\n]|\n(?!\n)){0,2000})~~|<(?P<tag>del|s|strike|sup|sub)>(?P<inner>[^<]*)</(?P=tag)>"
    r"|(?P<obsidian>^> ?\[!(?P<callout>\w{1,20})\][-+]?| \^[A-Za-z0-9-]{6}$)"  # a callout, or a block's id
    r"|!?\[\[(?P<page>[^\[\]|\n]{1,200})(?:\|(?P<label>[^\[\]\n]{1,200}))?\]\]",
    re.S | re.M,
)


def read(file: File) -> Extract:
    fields, text = _front_matter(tidy(file.text))
    text = as_seen(text, file.notes)
    heading = re.match(r"# ++(.+)\n|(.+)\n=+\n", text)
    facts = "".join(
        f"- {name}: {value}\n" for name, value in fields.items() if value and name not in _NO_FACTS
    )
    if facts:
        cut = heading.end() if heading else 0
        text = tidy(f"{text[:cut]}\n{as_seen(facts, file.notes)}\n{text[cut:].lstrip(chr(10))}")
    date = re.match(r"\d{4}-\d\d-\d\d", fields.get("date", ""))
    return Extract(
        text,
        fields.get("title") or (heading[1] or heading[2] if heading else file.name.stem),
        date=date[0] if date else None,
        authors=authors_in(fields.get("authors") or fields.get("author", "")),
        year=year_in(fields.get("year") or fields.get("date", "")),
        doi=doi_in(fields.get("doi", "")),
    )


def as_seen(text: str, notes: set[str]) -> str:
    """Without comments and struck words, and with a wiki link as its label. Code is left alone."""

    def seen(found: re.Match[str]) -> str:
        if found["comment"]:
            notes.add(HIDDEN)
            return ""
        # An embedded picture.
        if found["page"] and found[0].startswith("!") and re.search(r"\.\w{3,4}$", found["page"]):
            return ""
        if found["obsidian"]:
            return f"{found['callout'].capitalize()}:" if found["callout"] else ""
        if found["page"] and re.search(r"[^\W\d]", found["page"]):
            return found["label"] or found["page"].rpartition("/")[2].partition("#^")[0].replace("#", " › ")
        if words := found["tildes"] or found["inner"]:
            before = found.string[max(0, found.start() - 1) : found.start()]
            return shown(LOOK_TAGS[found["tag"] or "del"], html.unescape(words), before, notes)
        return found[0]

    if not _MARKED.search(text):
        return text
    lines, parts, done = text.split("\n"), [], 0
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    code = [token.map for token in tokens if token.type in ("fence", "code_block") and token.map]
    for start, end in [*code, [len(lines), len(lines)]]:
        parts += [_MARKED.sub(seen, "\n".join(lines[done:start]))] * (start > done) + lines[start:end]
        done = end
    return tidy("\n".join(parts))


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """One that is not YAML, or that unfolds too far, stays in the text."""
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    with contextlib.suppress(yaml.YAMLError):
        aliases = "*" in front[1] and sum(isinstance(t, yaml.AliasToken) for t in yaml.scan(front[1]))
        if aliases <= MOST_ALIASES and isinstance(fields := yaml.load(front[1], yaml.BaseLoader), dict):
            flat = {one_line(str(name)).lower(): _flat(value) for name, value in fields.items()}
            return flat, text[front.end() :].lstrip("\n")
    return {}, text


def _flat(value: Any, depth: int = 0) -> str:
    """Only so deep, since aliases can make a small text unfold without end."""
    if isinstance(value, str) or depth > 1:
        return one_line(value) if isinstance(value, str) else ""
    if isinstance(value, dict):
        return _flat(value.get("name", ""), 2) or ", ".join(
            f"{k} {_flat(v, depth + 1)}" for k, v in value.items()
        )
    return "; ".join(_flat(item, depth + 1) for item in value[:100])[:5000]

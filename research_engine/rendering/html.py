"""The report as HTML, in which each sentence is a button that names its claim."""

import base64
import dataclasses
import hashlib
import html
import itertools
import json
import re
from collections.abc import Mapping

from markdown_it import MarkdownIt

from research_engine.core.assets import STATIC
from research_engine.core.records import Claim, Result
from research_engine.rendering.audited import OUTCOMES
from research_engine.rendering.excerpts import excerpt
from research_engine.rendering.markdown import named_blocks

CONTEXT_CHARS = 600  # of a source on each side of a quote; a file to pass on must not hold whole documents
MARKDOWN = MarkdownIt("js-default").disable("image")  # this preset escapes raw HTML


def fragment(result: Result) -> str:
    def button(found: re.Match[str]) -> str:
        claim = result.claims[int(found[1])]
        numbers = " ".join(map(str, sorted({citation.source for citation in claim.citations})))
        outcome = OUTCOMES[claim.verdict]
        mark = "" if claim.verdict in ("supported", "quoted") else f" {outcome}"
        return (
            f'<span class="claim {claim.verdict}" role="button" tabindex="0" data-claim="{found[1]}">'
            f'{found[2]}<span class="cite"><span class="unseen"> {outcome}, source </span>'
            f"{numbers}{mark}</span></span>"
        )

    sections = (
        f'<section class="part-{name}">{_rendered(block)}</section>'
        for name, block in named_blocks(result, _fenced, lambda at, text: f"\x04{at}\x02{text}\x03")
    )
    page = re.sub("\x01(\\d+)\x02([^\x01\x03]*)\x03", button, "\n".join(sections))
    change = r'<span class="claim" role="button" tabindex="0" data-claim="" data-change="\1">\2</span>'
    page = re.sub("\x04(\\d+)\x02([^\x04\x03]*)\x03", change, page)
    code = (
        i
        for role in ("answer", "findings")
        for s in result.sections
        if s.role == role
        for i in s.claims
        if i in s.code
    )
    page = re.sub(
        "<pre>", lambda _: f'<pre class="claim" role="button" tabindex="0" data-claim="{next(code)}">', page
    )
    return page.replace("<th></th>", "<td></td>").replace(
        "<a href=", '<a rel="noreferrer" target="_blank" href='
    )


def _rendered(block: str) -> str:
    """A table scrolls within the page, and each cell knows its column, for a narrow screen."""
    tokens = MARKDOWN.parse(block)
    names, column = list[str](), 0
    for token, following in itertools.pairwise(tokens):
        if token.type == "thead_open":
            names = []
        elif token.type == "th_open":
            names.append("".join(child.content for child in following.children or []))
        elif token.type == "tr_open":
            column = 0
        elif token.type == "td_open":
            token.attrSet("data-column", names[column])
            column += 1
    page: str = MARKDOWN.renderer.render(tokens, MARKDOWN.options, {})
    return page.replace("<table>", '<div class="scrolls" tabindex="0"><table>').replace(
        "</table>", "</table></div>"
    )


def _fenced(position: int, _: Claim, text: str) -> str:
    """Escaping takes control characters out of all text, so no text can forge these."""
    return f"\x01{position}\x02{text}\x03"


def standalone(result: Result, texts: Mapping[int, str]) -> str:
    """One file that asks nothing of any host."""
    excerpts = {
        f"{c.source}:{c.start}:{c.end}": dataclasses.asdict(
            excerpt(result.sources[c.source - 1], texts[c.source], c.start, c.end, c.page, CONTEXT_CHARS)
        )
        for claim in result.claims
        for c in claim.citations
        if claim.published
    }
    data = {
        "claims": [dataclasses.asdict(claim) if claim.published else None for claim in result.claims],
        "sources": [dataclasses.asdict(source) if source.id in texts else None for source in result.sources],
        "excerpts": excerpts,
        "changes": [
            dataclasses.asdict(change) for change in (result.changes.items if result.changes else [])
        ],
    }
    style = _joined("base.css", "report.css")
    script = re.sub(
        r"^import .*\n|^export ",
        "",
        _joined("dom.js", "saved.js", "evidence.js", "changes.js", "standalone.js"),
        flags=re.M,
    )
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; img-src data:"
    )
    stored = json.dumps(data).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="{html.escape(result.language)}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{html.escape(result.question)}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<main class="split"><article class="report">{fragment(result)}</article></main>
<script type="application/json" id="data">{stored}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _joined(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"

"""An audited report: a summary for a glance, and a page that shows each sentence beside its quotes."""

import html
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from research_engine.checking.differences import marked_parts
from research_engine.core.assets import STATIC
from research_engine.core.records import Audited, Unread

# What each verdict comes to for a reader.
OUTCOMES = {
    "supported": "backed",
    "quoted": "quoted",
    "inferred": "inferred",
    "unchecked": "unchecked",
    "unsupported": "not backed",
    "contradicted": "not backed",
    "unread": "source unread",
    "uncited": "no citation",
}


@dataclass(frozen=True)
class Outcome:
    ok: bool  # every cited sentence was checked, and holds
    summary: str
    claims: Sequence[Audited]
    unread: list[Unread]
    checked_with: str


def outcome_of(sentences: Sequence[Audited], means: str) -> Outcome:
    ok = not any(sentence.fails or sentence.verdict == "unread" for sentence in sentences)
    return Outcome(ok, headline(sentences), sentences, _unread(sentences), means)


def tally(sentences: Sequence[Audited]) -> str:
    counts = Counter(sentence.verdict for sentence in sentences)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) or "none"


def headline(sentences: Sequence[Audited]) -> str:
    checked, counts = [s for s in sentences if s.was_checked], Counter(s.verdict for s in sentences)
    unsure = sum(sentence.unsure for sentence in checked)
    whys = {"with no citation": counts["uncited"], "whose source could not be read": counts["unread"]}
    left = ", and ".join(f"{count} {why}" for why, count in whys.items() if count) or "0"
    return (
        f"Cited sentences that hold: {sum(not sentence.fails for sentence in checked)} of {len(checked)}."
        + f" Close calls: {unsure}." * bool(unsure)
        + f" Not checked: {left}."
        + f" Checked for names and figures alone: {counts['unchecked']}." * bool(counts["unchecked"])
    )


def _unread(sentences: Sequence[Audited]) -> list[Unread]:
    return list(dict.fromkeys(source for sentence in sentences for source in sentence.unread))


def audit_page(title: str, sentences: Sequence[Audited], means: str, problems: Sequence[str] = ()) -> str:
    """One file, with no script, that asks nothing of any host."""
    style = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in ("base.css", "audit.css"))
    strip = "".join(
        f'<a class="{s.verdict}" href="#s{number}" aria-label="Sentence {number}: {OUTCOMES[s.verdict]}">'
        f"{number}</a>"
        for number, s in enumerate(sentences, 1)
    )
    problems = [*problems, *(f"Could not read {s.location}: {s.reason}." for s in _unread(sentences))]
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Audit of {html.escape(title)}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<main class="audit">
<h1>Audit of {html.escape(title)}</h1>
<p><strong>{headline(sentences)}</strong></p>
{"".join(f'<p class="problem">{html.escape(problem)}</p>' for problem in problems)}
<nav class="strip" aria-label="Sentences">{strip}</nav>
<ol>{"".join(_entry(number, sentence) for number, sentence in enumerate(sentences, 1))}</ol>
<p class="soft small">Checked with {html.escape(means)}. “Backed” means that the source says so, as judged
by a checker that can err. It does not mean true.</p>
</main>
</body>
</html>
"""


def _entry(number: int, sentence: Audited) -> str:
    def marked(text: str) -> str:
        parts = map(html.escape, marked_parts(text, sentence.reason))
        return "".join(f"<mark>{part}</mark>" if at % 2 else part for at, part in enumerate(parts))

    quotes = "".join(
        f"<blockquote>{marked(quote.quote)}<footer>{html.escape(quote.location)}"
        + f", page {quote.page}" * bool(quote.page)
        + "</footer></blockquote>"
        for quote in sentence.quotes
    )
    reason = html.escape(sentence.reason or "it cites nothing" * (sentence.verdict == "uncited"))
    return (
        f'<li id="s{number}"><p><span class="verdict {sentence.verdict}">{OUTCOMES[sentence.verdict]}</span> '
        f"{marked(sentence.text)}</p>"
        + f'<p class="reason">Why: {reason}.</p>' * bool(reason)
        + f"{quotes}</li>\n"
    )

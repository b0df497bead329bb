"""A report that is to be audited, from a file or as pasted, within the limits."""

from collections.abc import Sequence
from pathlib import Path

from research_engine.auditing.citations import CitedSentence, cited_sentences, without_pictures
from research_engine.core.errors import UnreadableError
from research_engine.core.settings import Settings
from research_engine.sources.files import file_bytes
from research_engine.sources.guard import read_guarded

MOST_CHARS = 1_000_000  # without its pictures
MOST_CITED = 3000  # sentences
MOST_SOURCES = 500


def report_in(path: Path, settings: Settings) -> list[CitedSentence]:
    try:
        text = read_guarded(file_bytes(path), str(path), settings, links=True).text
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read {path.name}: {error}.") from None
    return _within_limits(text, path.name)


def pasted_report(text: str, settings: Settings) -> list[CitedSentence]:
    """Markdown, or a whole page of HTML."""
    try:
        text = read_guarded(
            text.encode(errors="replace"), "report.md", settings, "charset=utf-8", links=True
        ).text
    except UnreadableError as error:
        raise UnreadableError(f"Cannot read the report: {error}.") from None
    return _within_limits(text, "The report")


def _within_limits(text: str, name: str) -> list[CitedSentence]:
    def at_most(most: int, things: Sequence[object], what: str) -> None:
        if len(things) > most:
            raise UnreadableError(
                f"{name} has {len(things):,} {what}, and the limit is {most:,}. Audit it in parts."
            )

    at_most(MOST_CHARS, without_pictures(text), "characters")
    sentences = cited_sentences(text)
    if not (cited := [sentence for sentence in sentences if sentence.targets]):
        raise UnreadableError(
            f"{name} cites nothing. Links, footnotes, numbers and authors with years are understood, "
            "if the list of sources comes with them."
        )
    at_most(MOST_CITED, cited, "cited sentences")
    addresses = {
        target.partition("#")[0] for s in cited for target in s.targets if not target.startswith("[")
    }
    at_most(MOST_SOURCES, list(addresses), "sources")
    return sentences

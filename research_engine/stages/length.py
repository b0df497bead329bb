"""How long a report and its sections are."""

from research_engine import thresholds
from research_engine.stages.run import Gathered, Run

SENTENCE_WORDS = 18
_SLACK = 1.15


def section_words(run: Run) -> int:
    if not run.request.words:
        return round(thresholds.SECTION_WORDS[run.request.depth] * run.scale)
    return max(SENTENCE_WORDS, run.request.words // (len(run.gathered.sections) + 1))  # one for the summary


def published_words(gathered: Gathered) -> int:
    return sum(len(finding.text.split()) for finding in gathered.findings if finding.published)


def trim(gathered: Gathered, words: int) -> None:
    """Drop closing sentences, from the longest part first, until the report is about that long."""
    while published_words(gathered) > words * _SLACK:
        longest = max(reversed(gathered.parts), key=lambda part: len(part.published) * (not part.cell))
        if longest.cell or sum(len(part.published) for part in gathered.sections) < 2:
            return
        longest.findings.remove(longest.published[-1])

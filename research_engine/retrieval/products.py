"""Whether a source is about the product that was asked about.

The rankers cannot tell: to them, one database's page on a command answers a question on another's.
"""

from research_engine.core import thresholds
from research_engine.core.records import Document, Lead
from research_engine.retrieval.words import STOP_WORDS, tokens

NAME_CHARS = 6  # of a name's start, which "Postgres" and "PostgreSQL" share


def mentions(product: str, text: str) -> int:
    starts = {word[:NAME_CHARS] for word in tokens(product) if word not in STOP_WORDS and word.isalpha()}
    return sum(word[:NAME_CHARS] in starts for word in tokens(text)) if starts else 0


def is_named_for(product: str, source: Lead | Document) -> bool:
    return mentions(product, f"{source.title} {source.location}") > 0


def is_about(product: str, document: Document) -> bool:
    """A page on one product may name its rival in passing, but someone's own notes seldom repeat a name."""
    least = 1 if document.local else thresholds.MENTIONS
    return is_named_for(product, document) or mentions(product, document.text) >= least

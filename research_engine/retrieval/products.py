"""A product's name in a query says which sources to read, and nothing of where in them.

The rankers take it the other way round. To them one database's page on a command answers a question on
another's, and any heading with the name in it is a match.
"""

from collections.abc import Sequence

from research_engine.core import thresholds
from research_engine.core.records import Document, Lead
from research_engine.retrieval.words import STOP_WORDS, tokens

NAME_CHARS = 6  # of a name's start, which "Postgres" and "PostgreSQL" share


def named_in(text: str, products: Sequence[str]) -> list[str]:
    return [product for product in products if _mentions([product], text)]


def without_names(query: str, products: Sequence[str]) -> str:
    return " ".join(word for word in query.split() if not _mentions(products, word)) or query


def is_named_for(products: Sequence[str], source: Lead | Document) -> bool:
    return _mentions(products, f"{source.title} {source.location}") > 0


def is_about(products: Sequence[str], document: Document) -> bool:
    """A page on one product may name its rival in passing, but someone's own notes seldom repeat a name."""
    least = 1 if document.local else thresholds.MENTIONS
    return is_named_for(products, document) or _mentions(products, document.text) >= least


def _mentions(products: Sequence[str], text: str) -> int:
    starts = {w[:NAME_CHARS] for w in tokens(" ".join(products)) if w not in STOP_WORDS and w.isalpha()}
    return sum(word[:NAME_CHARS] in starts for word in tokens(text)) if starts else 0

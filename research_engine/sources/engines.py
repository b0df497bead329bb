"""Which of SearXNG's engines a query goes to."""

from collections.abc import Mapping
from dataclasses import dataclass

from research_engine.sources.searcher import Query

# Their categories also hold registries of packages, images and proteins, whose first hits rank with the best.
ENGINES_OF = {
    "science": ("arxiv", "crossref", "google scholar", "openalex", "pubmed", "semantic scholar"),
    "it": ("arch linux wiki", "askubuntu", "gentoo", "mankier", "mdn", "stackoverflow", "superuser"),
}
# Under a time range SearXNG skips each engine that has none, which outside these is nearly every one.
_DATED = ("general", "news")


@dataclass(frozen=True)
class Choice:
    """Of one request. With neither categories nor engines, SearXNG uses its general ones."""

    categories: tuple[str, ...] = ()
    engines: tuple[str, ...] = ()
    time_range: str | None = None

    @property
    def where(self) -> dict[str, str | None]:
        return {"categories": ",".join(self.categories), "engines": ",".join(self.engines)}


def choices(query: Query, time_range: str | None, enabled: frozenset[str] | None) -> list[Choice]:
    """`enabled` is None if the server does not say. Naming an engine would use it even where it is off."""
    named: Mapping[str, list[str]] = {
        category: [name for name in ENGINES_OF.get(category, ()) if enabled is None or name in enabled]
        for category in query.categories
    }
    categories = tuple(category for category, names in named.items() if not names)
    engines = tuple(dict.fromkeys([*query.engines, *(name for names in named.values() for name in names)]))
    dated = tuple(category for category in categories if category in _DATED)
    if not (engines or set(categories) - set(dated)):
        return [Choice(dated, (), time_range)]
    if not (time_range and dated):
        return [Choice(categories, engines)]
    return [Choice(dated, (), time_range), Choice(tuple(c for c in categories if c not in dated), engines)]

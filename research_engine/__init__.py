"""A local research agent whose every sentence links to the words of a saved source.

The names in `__all__` are the public API. They load on first use, so that `research --help` is instant.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from research_engine.api import research
    from research_engine.core.errors import (
        ResearchError,
        ServiceError,
        StorageError,
        UnreadableError,
        UsageError,
    )
    from research_engine.core.events import Event
    from research_engine.core.records import Citation, Claim, ReportPlan, Result, Source
    from research_engine.core.settings import Settings

__all__ = [
    "Citation",
    "Claim",
    "Event",
    "ReportPlan",
    "ResearchError",
    "Result",
    "ServiceError",
    "Settings",
    "Source",
    "StorageError",
    "UnreadableError",
    "UsageError",
    "research",
]


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in ("core.errors", "core.records", "core.events", "core.settings", "api"):
            if found := vars(importlib.import_module(f"{__name__}.{home}")).get(name):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

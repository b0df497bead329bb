"""The checker that the settings name."""

import functools
from collections.abc import Callable

from research_engine.checking.checker import Checker
from research_engine.core.settings import Settings
from research_engine.inference.catalogue import ENCODERS
from research_engine.inference.encoders import EntailmentModel
from research_engine.inference.store import ModelStore, load_encoder


def load_checker(settings: Settings, say: Callable[[str], None], *, download: bool = True) -> Checker:
    """The model for other languages is loaded when a claim first needs it."""
    store = ModelStore(settings.models_dir, say, download=download)
    entailer = load_encoder(EntailmentModel, settings.checker, store, say)
    foreign = functools.cache(lambda: load_foreign(settings, store, say))
    return Checker(entailer, foreign=foreign, name=ENCODERS.get(settings.checker, settings.checker))


def load_foreign(settings: Settings, store: ModelStore, say: Callable[[str], None]) -> EntailmentModel | None:
    return load_encoder(EntailmentModel, settings.multilingual_checker, store, say)


def means_used(checker: Checker, settings: Settings) -> str:
    if not checker.entails:
        return "the exact checks alone, since no entailment model is installed"
    foreign = ENCODERS.get(settings.multilingual_checker, settings.multilingual_checker)
    return f"the exact checks and {checker.name}" + f"; for other languages, {foreign}" * checker.used_foreign

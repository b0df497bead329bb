"""The former name of `prompt_cache`."""

from research_engine.inference.prompt_cache import Message, Prompt

__all__ = ["Message", "Prompt"]

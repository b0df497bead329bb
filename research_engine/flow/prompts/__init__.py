"""The flow's prompts."""

from research_engine.inference.prompts import Prompts

PROMPTS = Prompts(__name__)

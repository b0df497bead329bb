"""The prompts of baselines, judges and test makers."""

from research_engine.inference.prompts import Prompts

PROMPTS = Prompts(__name__)

"""An engine holds the models, and a job is one run on it."""

from research_engine.engine.job import Flow, Job
from research_engine.engine.parts import Engine

__all__ = ["Engine", "Flow", "Job"]

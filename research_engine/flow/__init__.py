"""From a message to a checked answer. `research.py` is the flow, and each other module a step of it."""

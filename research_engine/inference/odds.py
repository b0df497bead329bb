"""A one-word reply as probabilities. A server that gives no odds still gives the word."""

import math
from collections.abc import Sequence
from typing import TypeVar

from research_engine.inference.chat import Reply

W = TypeVar("W", bound=str)


def odds_among(reply: Reply, words: Sequence[W]) -> dict[W, float]:
    """Each word's share, from first tokens that begin it. Empty if the reply is none of them."""
    said = "".join(filter(str.isalpha, "".join(reply.text.lower().split()[:1])))
    for tokens in (reply.odds, {said: 1.0}):
        mass = {w: sum(p for t, p in tokens.items() if len(t) > 1 and w.startswith(t)) for w in words}
        if (total := sum(mass.values())) > 0.2:  # below that, the model set out to say something else
            return {word: share / total for word, share in mass.items()}
    return {}


def odds_of_yes(reply: Reply) -> float | None:
    return odds_among(reply, ("yes", "no")).get("yes")


def log_odds(odds: float) -> float:
    """Bounded, for a server that gives only the word."""
    return math.log((odds + 1e-4) / (1 - odds + 1e-4))

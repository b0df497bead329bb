"""From scored rows to a table of figures."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from research_engine.evaluation.cases import LabelledPair

_Z = 1.96


@dataclass(frozen=True)
class Figure:
    system: str
    figure: str
    value: float
    n: int
    interval: tuple[float, float] | None = None  # only a share has one

    def row(self) -> str:
        value, interval = f"{round(self.value, 1):g}", ""
        if self.interval:
            value, interval = f"{self.value:.1%}", f"{self.interval[0]:.0%}–{self.interval[1]:.0%}"
        return f"| {self.system} | {self.figure} | {value} | {interval} | {self.n} |"


def share(system: str, figure: str, trials: Sequence[bool]) -> Figure:
    """With Wilson's interval, which holds up for small samples and shares near 0 or 1."""
    n, p = len(trials), statistics.fmean(trials)
    centre, spread = p + _Z**2 / (2 * n), _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
    low, high = ((centre + sign * spread) / (1 + _Z**2 / n) for sign in (-1, 1))
    return Figure(system, figure, p, n, (max(low, 0.0), min(high, 1.0)))


def summarize_questions(rows: Sequence[dict[str, Any]]) -> list[Figure]:
    figures = []
    for system in dict.fromkeys(row["system"] for row in rows):
        own = [row for row in rows if row["system"] == system]
        trials: dict[str, list[bool]] = defaultdict(list)
        for row in own:
            for name, outcomes in row["scores"].items():
                trials[name] += outcomes
        figures += [share(system, name, outcomes) for name, outcomes in sorted(trials.items()) if outcomes]
        tokens = [row["usage"]["prompt_tokens"] for row in own]
        if any(tokens):
            figures.append(Figure(system, "median prompt tokens", statistics.median(tokens), len(own)))
            figures.append(Figure(system, "most prompt tokens", max(tokens), len(own)))
        figures += _costs(system, [row["usage"] for row in own if not row.get("cached_replies")])
    return figures


def _costs(system: str, usages: Sequence[dict[str, Any]]) -> list[Figure]:
    """Only of runs that took no reply from the cache."""
    if not usages:
        return []
    n, seconds = len(usages), [usage["seconds"] for usage in usages]
    figures = {"median seconds": statistics.median(seconds), "mean seconds": statistics.fmean(seconds)}
    if in_model := sum(usage["model_seconds"] for usage in usages):
        figures["per cent of time outside the model"] = 100 * max(0, 1 - in_model / sum(seconds))
    if any(read := [usage["prompt_tokens"] - usage.get("cached_tokens", 0) for usage in usages]):
        figures |= {
            "median prompt tokens read": statistics.median(read),
            "most prompt tokens read": max(read),
        }
    return [Figure(system, name, value, n) for name, value in figures.items()]


def summarize_claims(pairs: Sequence[LabelledPair], accepted: Sequence[bool]) -> list[Figure]:
    figures, balanced = [], []
    for kind in sorted({pair.kind for pair in pairs}):
        own = [
            (pair.supported, verdict)
            for pair, verdict in zip(pairs, accepted, strict=True)
            if pair.kind == kind
        ]
        true, false = ([verdict for label, verdict in own if label is wanted] for wanted in (True, False))
        for name, trials in (("supported claims accepted", true), ("false accepts", false)):
            figures += [share("checker", f"{kind}: {name}", trials)] if trials else []
        if true and false:
            hit, miss = statistics.fmean(true), statistics.fmean(false)
            variance = (hit * (1 - hit) / len(true) + miss * (1 - miss) / len(false)) / 4
            balanced.append(((hit + 1 - miss) / 2, variance))
            figures.append(_estimate(f"{kind}: balanced accuracy", *balanced[-1], len(own)))
    if len(balanced) > 1:
        mean, variance = (statistics.fmean(column) for column in zip(*balanced, strict=True))
        figures.append(_estimate("mean balanced accuracy", mean, variance / len(balanced), len(pairs)))
    return figures


def _estimate(name: str, value: float, variance: float, n: int) -> Figure:
    margin = _Z * math.sqrt(variance)
    return Figure("checker", name, value, n, (max(value - margin, 0.0), min(value + margin, 1.0)))

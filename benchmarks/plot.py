"""Draw accuracy against time from the results of `research eval --baseline`.

python -m benchmarks.plot RESULTS.jsonl... > plot.svg
"""

import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from research_engine.evaluation.summary import Figure, share
from research_engine.runs.files import read_lines

LEFT, TOP, WIDTH, HEIGHT = 60, 20, 540, 260


def points(rows: list[dict[str, Any]]) -> list[tuple[Figure, float]]:
    """Each system's share of right answers and mean seconds, on the questions that all of them were asked."""
    asked: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in rows:
        asked[row["system"]][row["question"]] = row
    found = []
    for system, own in asked.items():
        common = [row for question, row in own.items() if all(question in other for other in asked.values())]
        trials = [
            t for row in common for name, ts in row["scores"].items() if name.endswith("right") for t in ts
        ]
        if trials:
            seconds = statistics.fmean(row["usage"]["seconds"] for row in common)
            found.append((share(system, "right", trials), seconds))
    return found


def draw(found: list[tuple[Figure, float]]) -> str:
    longest = 5 * (int(max(seconds for _, seconds in found) * 1.3) // 5 + 1)

    def x(seconds: float) -> float:
        return round(LEFT + WIDTH * seconds / longest, 1)

    def y(part: float) -> float:
        return round(TOP + HEIGHT * (1 - part), 1)

    shapes = ['<rect width="100%" height="100%" fill="white"/>']
    for part in (0, 0.25, 0.5, 0.75, 1):
        shapes.append(f'<path d="M{LEFT} {y(part)}h{WIDTH}" stroke="#ddd"/>')
        shapes.append(f'<text x="{LEFT - 8}" y="{y(part) + 4}" text-anchor="end">{part:.0%}</text>')
    for tick in range(0, longest + 1, longest // 5):
        shapes.append(f'<text x="{x(tick)}" y="{y(0) + 18}" text-anchor="middle">{tick}</text>')
    caption = f"Mean seconds a question, against right answers with 95% intervals (n = {found[0][0].n})"
    shapes.append(f'<text x="{x(longest / 2)}" y="{y(0) + 42}" text-anchor="middle">{caption}</text>')
    for figure, seconds in found:
        low, high = figure.interval or (figure.value, figure.value)
        colour, label = "#0b5cad" if figure.system == "ours" else "#666", escape(figure.system)
        shapes += [
            f'<path d="M{x(seconds)} {y(low)}V{y(high)}" stroke="{colour}" stroke-width="2"/>',
            f'<circle cx="{x(seconds)}" cy="{y(figure.value)}" r="5" fill="{colour}"/>',
            f'<text x="{x(seconds) + 9}" y="{y(figure.value) + 4}" fill="{colour}">{label}</text>',
        ]
    size = f"0 0 {LEFT + WIDTH + 30} {TOP + HEIGHT + 56}"
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>"])


def main(files: list[str]) -> int:
    found = points([row for file in files for row in read_lines(Path(file))])
    if not found:
        print(f"No scored answers were found. {__doc__}", file=sys.stderr)
        return 2
    print(draw(found))
    for figure, seconds in found:
        print(f"{figure.row()} {seconds:.1f} s |", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

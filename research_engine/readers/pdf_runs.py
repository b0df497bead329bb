"""Words where they stand on a PDF's page, and lines drawn there."""

from dataclasses import dataclass


@dataclass(slots=True)
class Run:
    """Words that follow each other on one line. `y` is the baseline, and grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool = False
    italic: bool = False
    turn: int = 0  # the quarter turns of the frame in which it is upright


Piece = tuple[int, bool, Run]  # a word's quarter turns, whether white space stands before it, and the word
Stroke = tuple[float, float, float]  # a level line's left and right end, and its height on the page

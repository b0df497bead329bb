"""Slides of any format as one text, in which each is a page."""

from collections.abc import Iterable
from dataclasses import dataclass

from research_engine.core.records import Place
from research_engine.readers.extract import Extract, joined


@dataclass(frozen=True)
class Slide:
    title: str
    blocks: list[str]
    hidden: bool = False


def deck(slides: Iterable[Slide]) -> Extract:
    slides = list(slides)
    text, starts = joined(_written(slide, number) for number, slide in enumerate(slides, 1))
    places = tuple(Place(start, f"slide {number}") for number, start in enumerate(starts, 1))
    return Extract(text, slides[0].title if slides else "", starts, places=places)


def _written(slide: Slide, number: int) -> str:
    heading = f"# {slide.title or f'Slide {number}'}{' (hidden)' * slide.hidden}"
    # A heading cannot be quoted, so a lone title is text too.
    blocks = slide.blocks or filter(None, [slide.title])
    return "".join(f"{block}\n\n" for block in (heading, *blocks))

"""Plain text."""

from research_engine.readers.extract import Extract
from research_engine.readers.file import File
from research_engine.readers.text import tidy


def read(file: File) -> Extract:
    return Extract(tidy(file.text))

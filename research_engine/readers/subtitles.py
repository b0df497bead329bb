"""Subtitles, through pysubs2. Cues are joined into paragraphs, which are cited by their time."""

import html
import re
from collections.abc import Iterator

import pysubs2

from research_engine.core.errors import UnreadableError
from research_engine.readers.extract import Extract, placed
from research_engine.readers.file import File
from research_engine.readers.looks import shown
from research_engine.readers.text import clean, one_line

PAUSE_MS = 3000
PARAGRAPH_CHARS = 300  # then it ends with its sentence, or at twice this without one
# pysubs2 would take a number on a cue's last line for that of the next cue.
_SAID_NUMBER = re.compile(r"^\d+(?= *$)(?!\s*\n *[\d:.,]+ *-->)|(?<=.\n)\d+(?= *\n\s*\n)", re.M)
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]{1,80})>")
# Word times, notes, cue names.
_VTT_ONLY = re.compile(r"<\d[\d:.]+>|^NOTE\b.*(?:\n.+)*|^.+\n(?=[\d:.]+ --> )", re.M)
# From each of these, and from each of many empty lines, pysubs2 would search to the end of the cue.
_UNCLOSED = re.compile(r"<(?![^<>]*+>)|\{(?![^{}]*+\})")
_EMPTY_LINES = re.compile(r"\n(?:[^\S\n]*+\n){2,}+")


def read(file: File) -> Extract:
    text = _EMPTY_LINES.sub("\n\n", clean(file.text).lstrip())
    if text.startswith("WEBVTT"):
        text = "WEBVTT\n\n" + _VOICE.sub(r"\1: ", _VTT_ONLY.sub("", text))
    text = re.sub(r"<s>([^<>]*)</s>", lambda found: shown("struck", found[1], "", file.notes), text)
    text = _UNCLOSED.sub(lambda found: f"&#{ord(found[0])};", _SAID_NUMBER.sub("\\g<0>\u200b", text))
    try:
        cues = pysubs2.SSAFile.from_string(text)
    except pysubs2.exceptions.Pysubs2Error:
        raise UnreadableError("no timed lines were found; save it as SRT or WebVTT") from None
    return placed(
        (f"at {pysubs2.time.ms_to_str(start)}", " ".join(lines)) for start, lines in _paragraphs(cues)
    )


def _paragraphs(cues: pysubs2.SSAFile) -> Iterator[tuple[int, list[str]]]:
    start = end = length = 0
    lines: list[str] = []
    before: list[str] = []
    for cue in sorted(cue for cue in cues if not cue.is_comment):
        seen = [text for line in cue.plaintext.split("\n") if (text := one_line(html.unescape(line)))]
        # Live captions roll: each cue repeats the last line of the one before.
        said = seen[1:] if seen[:1] == before[-1:] and cue.start - end < 100 else seen
        ended = bool(lines) and lines[-1].endswith((".", "!", "?", "。"))
        if lines and ((ended and cue.start - end > PAUSE_MS) or length > PARAGRAPH_CHARS * (2 - ended)):
            yield start, lines
            lines, length = [], 0
        start = start if lines else cue.start
        lines += [f"{cue.name}:"] * bool(cue.name and said) + [line.removeprefix("- ") for line in said]
        before, end, length = seen, cue.end, length + sum(map(len, said))
    yield start, lines

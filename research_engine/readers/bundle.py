"""Several files as one document, in which each is a place: an archive's members, a mail's attachments."""

from collections import Counter
from collections.abc import Callable
from pathlib import PurePath

from research_engine.core.errors import UnreadableError
from research_engine.core.records import Place
from research_engine.readers.extract import Extract, joined
from research_engine.readers.file import File
from research_engine.readers.formats import extract_of, reader_named_by
from research_engine.readers.shortfalls import NoTextError, SetupError, SetupNote
from research_engine.readers.text import one_line

MOST_NOTES = 10


def counted(kinds: Counter[str]) -> str:
    """As in "3 .exe, 1 without a suffix"."""
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())


def kind_of(name: PurePath) -> str:
    return one_line(name.suffix.lower())[:12] or "without a suffix"


def _kind(notes: list[str]) -> type[str]:
    """Of a note that stands for these."""
    return SetupNote if any(isinstance(note, SetupNote) for note in notes) else str


class Bundle:
    def __init__(self, file: File) -> None:
        self._file = file
        self._parts: list[tuple[str, Extract]] = []
        self._notes: list[str] = []
        self._passed_over: Counter[str] = Counter()

    def add(self, place: str, part: Extract) -> None:
        self._parts.append((place, part))
        self._notes += (type(note)(f"{place}: {note}") for note in part.notes)

    def add_file(self, place: str, name: str, body: Callable[[], bytes], content_type: str = "") -> None:
        """One that cannot be read costs only itself."""
        if not (reader_named_by(PurePath(name)) or content_type.startswith(("text/", "application/pdf"))):
            self._passed_over[kind_of(PurePath(name))] += 1
            return
        try:
            part = extract_of(self._file.holding(name, body(), content_type))
        except NoTextError:
            self._passed_over[kind_of(PurePath(name))] += 1
        except UnreadableError as error:
            kind = SetupNote if isinstance(error, SetupError) else str
            self._notes.append(kind(f"{one_line(place)} was not read: {error}"))
        else:
            self._parts.append((one_line(place), Extract(f"# {one_line(name)}\n")))
            self.add(one_line(place), part)
        self._file.alive()

    def whole(self) -> Extract:
        notes = list(dict.fromkeys(self._notes))
        if more := notes[MOST_NOTES:]:
            notes[MOST_NOTES:] = [_kind(more)(f"and {len(more):,} more such notes")]
        notes += [f"files in it that were not read: {counted(self._passed_over)}"] * bool(self._passed_over)
        if notes and not self._parts:
            raise (SetupError if _kind(notes) is SetupNote else UnreadableError)(notes[0])
        text, starts = joined(f"{part.text.rstrip()}\n\n" for _, part in self._parts)
        places = []
        for start, (name, part) in zip(starts, self._parts, strict=True):
            pages = [Place(offset, f"page {number}") for number, offset in enumerate(part.pages, 1)]
            for inner in [Place(0, ""), *(part.places or pages)]:
                offset = start + min(inner.start, len(part.text.rstrip()))
                places.append(Place(offset, ", ".join(filter(None, (name, inner.name))), inner.row))
        return Extract(text, places=tuple(places), notes=tuple(notes))

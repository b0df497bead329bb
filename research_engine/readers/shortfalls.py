"""The reasons for reading less of a file that a caller must tell from the rest."""

from research_engine.core.errors import UnreadableError


class NoTextError(UnreadableError):
    """The file is sound, but has no words."""


class SetupError(UnreadableError):
    """With another password or other programs, the file may be read."""


class SetupNote(str):
    """A note on a text of which another password or other programs may read more."""

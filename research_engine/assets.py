"""Where the web UI's files are: inside the installed package, or at the top of a clone."""

from pathlib import Path

_PACKAGED = Path(__file__).parent / "web" / "static"
STATIC = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parent.parent / "static"

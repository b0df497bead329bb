"""Where the web UI's files are: inside the installed package, or at the top of a clone."""

from pathlib import Path

_PACKAGED = Path(__file__).parents[1] / "web" / "static"
STATIC = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "static"

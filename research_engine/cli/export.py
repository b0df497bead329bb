"""`research export`."""

import argparse
import sys

from research_engine.cli import say
from research_engine.cli.terminal import run_async
from research_engine.core.errors import UsageError
from research_engine.core.settings import Settings
from research_engine.rendering.exports import ALIASES, MEDIA_TYPES, export, file_name
from research_engine.runs.files import write_output
from research_engine.runs.history import find_run


def run(args: argparse.Namespace) -> int:
    settings, out = Settings.load(), args.out
    named = args.format or (
        out.name.lower().replace(".csl.json", ".csl").rpartition(".")[2] if out and not out.is_dir() else "md"
    )
    if (suffix := ALIASES.get(named, named)) not in MEDIA_TYPES:
        raise UsageError(f"Cannot tell a format from {out}. Give --format, one of {', '.join(MEDIA_TYPES)}.")
    if not out and suffix in ("docx", "pdf", "xlsx") and sys.stdout.isatty():
        raise UsageError(f"A terminal cannot show this format. Add --out report.{suffix}.")
    folder = find_run(settings.home, args.run)
    content = run_async(export(folder, suffix, settings))
    if not out:
        sys.stdout.buffer.write(content)
        return 0
    out = out / file_name(folder.path.name, suffix) if out.is_dir() else out
    write_output(out, content)
    say(f"Wrote {out}")
    return 0

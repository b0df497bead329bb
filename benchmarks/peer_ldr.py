"""Local Deep Research's quick summary. `benchmarks.peers` runs this with the peer's own Python.

It reads the question and settings as JSON on standard input, and writes JSON to the file that it is given.
"""

# mypy: disable-error-code="import-not-found"

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from local_deep_research.api import create_settings_snapshot, quick_summary
from local_deep_research.utilities.search_utilities import format_links_to_markdown


def summarise(question: str, settings: dict[str, Any]) -> dict[str, Any]:
    other_engines = {
        name: False
        for name in create_settings_snapshot()
        if name.endswith((".use_in_auto_search", ".agent_enabled")) and ".searxng." not in name
    }
    snapshot = create_settings_snapshot(overrides=other_engines | settings)
    result = quick_summary(question, settings_snapshot=snapshot)
    if any(finding.get("phase") == "Error" for finding in result["findings"]):  # it raises nothing
        sys.exit(result["summary"])
    sources = result["sources"]
    listed = f"\n\n## Sources\n\n{format_links_to_markdown(sources)}" if sources else ""  # as in its web app
    return {
        "version": version("local-deep-research"),
        "report": result["summary"] + listed,
        "sources": len({source.get("link") for source in sources}),
        "pages_read": len({source.get("link") for source in sources if source.get("full_content")}),
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(summarise(**json.load(sys.stdin))), encoding="utf-8")

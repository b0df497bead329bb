"""Search and read with no model: `python tools.py search QUERY`, `python tools.py read PATH_OR_URL`."""

import sys

from research_engine.cli import main

if __name__ == "__main__":
    if sys.argv[1:2] not in (["search"], ["read"]):
        print(__doc__, file=sys.stderr)
        sys.exit(0 if sys.argv[1:] in (["-h"], ["--help"]) else 2)
    sys.exit(main())

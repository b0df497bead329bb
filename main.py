"""The `research` command, for running from a clone."""

import sys

from research_engine.cli import main

if __name__ == "__main__":
    sys.exit(main())

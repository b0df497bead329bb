"""From a brief to evidence: search, read, rank and judge."""

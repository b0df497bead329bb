"""Audit a report from any tool: what each sentence cites, and whether that backs it."""

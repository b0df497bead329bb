"""From evidence to a report: outline, write, verify and review."""

"""Benchmarks: cases, the systems compared, scoring and summary."""

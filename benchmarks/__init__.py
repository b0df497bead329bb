"""A loopback web for benchmarks and tests: a corpus as a site, behind a real searx."""

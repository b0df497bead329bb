"""What every other package shares: records, events, settings, errors and the tuned numbers."""

"""From documents to ranked sentences."""

"""A local research agent whose every sentence links to the words of a saved source."""

"""Tables as data: read from a source's saved text, computed on by SQLite, and put into fixed words."""

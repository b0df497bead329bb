"""The library: documents and remembered research in one SQLite file, searched by keyword and by meaning."""

"""The faces for browsers and other programs: the web UI, the HTTP API and MCP."""

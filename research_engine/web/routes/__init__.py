"""The HTTP API, a file for each subject. docs/api.md lists the routes."""

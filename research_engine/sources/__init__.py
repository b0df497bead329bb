"""Where text comes from: search services, the web and files."""

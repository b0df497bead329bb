"""A result as text for people."""

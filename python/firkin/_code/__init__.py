"""Stores the user's own functions and classes, and makes them again. See docs/code.md."""

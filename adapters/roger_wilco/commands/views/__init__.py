"""Formats results for people. `results` finds an operation's view."""

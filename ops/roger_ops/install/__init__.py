"""Connects harnesses, by merging into settings that belong to the user."""

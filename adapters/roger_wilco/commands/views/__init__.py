"""Formats results for people. `results` says which view each operation has."""

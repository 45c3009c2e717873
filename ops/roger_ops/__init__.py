"""The `roger` entry point, and all that an operator runs."""

"""An adapter to copy, and a small harness that uses it. Neither is part of the installed package."""

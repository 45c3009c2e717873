"""The requests and responses of every operation. A request's docstrings are its help text."""

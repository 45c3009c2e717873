"""The web board: its sign-in, what it shows, and the page in `static/`."""

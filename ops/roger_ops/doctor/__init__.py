"""`roger doctor`: checks this machine's setup. Each check says what it found, and each failure its fix."""

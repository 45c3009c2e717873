"""`roger doctor`: each check says what it found, and each failure comes with its fix."""

"""Changes to a session: its registration, names, presence and end."""

"""The host daemon: one link to the coordinator, a SQLite inbox, and a socket for sessions."""

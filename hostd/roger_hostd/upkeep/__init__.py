"""The periodic round, and how the daemon is doing."""

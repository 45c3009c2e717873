"""What the daemon keeps on disk: the SQLite database and the journal."""

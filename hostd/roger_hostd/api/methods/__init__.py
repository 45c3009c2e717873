"""What the daemon does for a socket's requests, beyond passing them on to the coordinator."""

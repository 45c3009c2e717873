"""What the daemon serves: the sessions' Unix socket with its methods, and the metrics."""

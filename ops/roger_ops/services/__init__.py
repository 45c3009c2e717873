"""Runs the daemon and the coordinator under systemd and launchd. Start reading at `command`."""

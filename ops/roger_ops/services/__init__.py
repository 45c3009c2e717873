"""Running under systemd and launchd. Start reading at `command`."""

"""The connection to the coordinator: requests, the event stream, and the host's credential."""

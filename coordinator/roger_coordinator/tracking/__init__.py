"""Reads what has become of messages, waits for them and follows them up. The board is here too."""
